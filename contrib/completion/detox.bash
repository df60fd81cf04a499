# shellcheck shell=bash
# bash completion for detox. Commands, options and their choices are read from its own --help.

# Prints what the option $2 takes according to the help $1, such as FILE or auto|trap; nothing for a flag.
_detox_value() {
	local pattern="[[ ]$2(, --[a-z-]+)? (\[?[A-Z][^] ,]*|[a-z]+\|[^] ,]*)"
	[[ $2 =~ ^-[-a-zA-Z]+$ && $1 =~ $pattern ]] && echo "${BASH_REMATCH[2]}"
}

_detox_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

_detox_offer_value() {
	case $1 in
	FILE* | PATH | BASE) _filedir ;;
	DIR) _filedir -d ;;
	NAME) _detox_offer -u ;;
	NAME\|list) _detox_offer -W "$("$2" --profile list 2>/dev/null | cut -d " " -f 1)" ;;
	NAME\[*) _detox_offer -e ;;
	esac
	_detox_offer -W "$(tr '|' '\n' <<<"$1" | grep -v '[A-Z]')"
}

_detox() {
	local cur prev words cword help commands first=1 at value options_ended=
	_init_completion -n = || return
	help=$("$1" --help 2>/dev/null)
	commands=$(sed -n '/^Examples/q; s/^  detox \([a-z]\+\).*/\1/p' <<<"$help")
	if ((cword > 1)) && grep -qxF -- "${words[1]}" <<<"$commands"; then
		help=$("$1" "${words[1]}" --help 2>/dev/null)
		first=2
	else
		help=${help%%Other commands*}
	fi

	for ((at = first; at < cword; at++)); do
		[[ ${words[at]} == -* && ! $options_ended ]] || break
		[[ ${words[at]} != -- ]] || options_ended=1
		! _detox_value "$help" "${words[at]}" >/dev/null || ((++at))
	done
	if [[ $help == *PROGRAM* ]] && ((at < cword)); then
		# The rest is PROGRAM's. bash has split words at '=', so its place is looked up again.
		for ((first = at; first < COMP_CWORD; first++)); do
			[[ ${COMP_WORDS[first]} != "${words[at]}" ]] || break
		done
		_command_offset "$first"
	elif value=$(_detox_value "$help" "$prev"); then
		_detox_offer_value "$value" "$1"
	elif [[ $cur == -* && ! $options_ended ]]; then
		_detox_offer -W "--help $(grep -oE -- '[[ ]--?[a-zA-Z][a-z-]*' <<<"$help" | cut -c 2-)"
	elif [[ $help == *PROGRAM* ]]; then
		((cword > 1)) || _detox_offer -W "$commands"
		compopt -o filenames 2>/dev/null
		_detox_offer -c
	else
		_filedir
	fi
}

complete -F _detox detox
