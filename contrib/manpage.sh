#!/bin/sh
# Prints a page of docs/ as a man page: manpage.sh NAME SECTION SUMMARY VERSION FILE
# shellcheck disable=SC2016 # the backquotes are Markdown's, and the dollars awk's
set -eu

# The page's title gives way to NAME, its sections move up a level, and its links become references.
restructure() {
	sed -e 1d -e 's/^## \(.*\)/# \U\1/' -e 's/^###/##/' \
		-e 's/](\.\.\/[a-z]*\/\([a-z-]*\.md\)/](\1/g; s/](\.\.\/\([a-z]*\.md\)/](\1/g' \
		-e 's/\[\([^][]*\)\](\.\.\/\.\.\/\([^)]*\))/\1 (*\2* in the source)/g' \
		-e 's/\[\([^][]*\)\](policy\.md[^)]*)/\1 (**detox-policy**(5))/g' \
		-e 's/\[\([^][]*\)\](command-line\.md[^)]*)/\1 (**detox**(1))/g' \
		-e 's/\[\([^][]*\)\](#[^)]*)/\1/g' \
		-e 's/\[\([^][]*\)\](\([a-z-]*\.md\)[^)]*)/\1 (*\2*)/g' "$1"
}

# A table of prose is cramped on a terminal, so each row becomes a term and its definition.
tables_to_lists() {
	awk '
		!/^\|/ { row = 0; print; next }
		{ gsub(/\\\|/, "\001"); count = split($0, cells, / *\| */) }
		++row == 1 { for (i = 2; i < count; i++) titles[i] = cells[i] }
		row > 2 {
			entry = cells[2] "\n:"
			for (i = 3; i < count; i++)
				if (cells[i] != "")
					entry = entry " " (count > 4 ? "*" titles[i] ":* " : "") cells[i]
			gsub(/\001/, "|", entry)
			print entry "\n"
		}'
}

body=$(restructure "$5")
page=$(tables_to_lists <<END | lowdown -s -Tman --out-no-smarty --parse-no-super -M title="$1" -M section="$2" -M source="detox $4"
# NAME

$1 - $3

# DESCRIPTION
$body

# SEE ALSO

**detox**(1), **detox-policy**(5). The manual's other pages and the examples are in */usr/share/doc/detox-sandbox*.
END
)
# Hyphens and stretched spaces would mislead in code.
printf '%s\n' "$page" | sed '/^\.TH /a .nr HY 0\n.nh\n.ad l'
