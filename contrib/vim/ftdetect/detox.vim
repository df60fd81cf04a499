autocmd BufNewFile,BufRead *.pol setfiletype detox
