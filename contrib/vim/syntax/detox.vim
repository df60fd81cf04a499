" Syntax of detox's policies; see detox-policy(5).
if exists('b:current_syntax')
  finish
endif

syntax match detoxConstant /\<\u[A-Z0-9_]\+\>/
syntax case ignore
syntax keyword detoxSetting mode default include guard capabilities environment private base floor report expect
syntax keyword detoxChoice whitelist blacklist allowlist denylist on off full strict none once never ready null readonly
syntax keyword detoxCondition at from via in as chance nth after until except
syntax keyword detoxMatcher has lacks within any not inet host unix family argv
syntax keyword detoxPermit allow log
syntax keyword detoxRefuse deny errno return handler
syntax match detoxGroup /@[a-z-]\+/
syntax match detoxInclude /<[a-z-]\+>/
syntax match detoxNumber /-\=\<\%(0x\x\+\|\d\+\%(\.\d\+\)\=\)\>/
syntax match detoxVariable /\${\w\+}/
syntax region detoxString start=/\%(\<re\)\="/ skip=/\\./ end=/"/ oneline contains=detoxVariable
syntax match detoxComment /\%(#\|\/\/\).*/ contains=@Spell
syntax region detoxComment start=/\/\*/ end=/\*\// contains=@Spell
syntax sync minlines=200

highlight default link detoxSetting PreProc
highlight default link detoxInclude Include
highlight default link detoxChoice Constant
highlight default link detoxConstant Constant
highlight default link detoxCondition Conditional
highlight default link detoxMatcher Function
highlight default link detoxPermit Type
highlight default link detoxRefuse Exception
highlight default link detoxGroup Identifier
highlight default link detoxNumber Number
highlight default link detoxVariable Special
highlight default link detoxString String
highlight default link detoxComment Comment

let b:current_syntax = 'detox'
