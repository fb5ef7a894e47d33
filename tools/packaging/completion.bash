# SPDX-License-Identifier: MIT
# Completion for profctl. Commands, options and choices come from profctl's own output.

_profctl_help() {
	"$1" "$2" --help 2>/dev/null
}

# The words that may follow option $3 of command $2, if there is a fixed list.
_profctl_values() {
	local long

	case $3 in
	-e | --event) "$1" list 2>/dev/null | sed -nE 's/^  ([^ ]+).*/\1/p' ;;
	-p | --pid) printf '%s\n' /proc/[0-9]* | cut -d/ -f3 ;;
	-?)
		long=$(_profctl_help "$1" "$2" | sed -nE "s/^ +$3, (--[a-z-]+).*/\1/p")
		_profctl_values "$1" "$2" "$long"
		;;
	--*)
		# A section such as "Formats:" for --format, or a text that starts "a, b or c".
		_profctl_help "$1" "$2" | sed -nE -e 's/ \([^)]*\)//g; s/,? or /, or /' \
			-e "/^${3#--}s:$/I,/^$/s/^  ([a-z-]+) .*/\1/p" \
			-e "s/^ +(-., )?$3 [A-Z]+ +(([a-z-]+, )+)or ([a-z-]+).*/\2\4/p" | tr -d ,
		;;
	esac
}

_profctl() {
	local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words='' kept='' i

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			declare -F _command_offset >/dev/null && _command_offset $((i + 1))
			return
		fi
	done

	# Bash makes a word of the "=" in --view=flat.
	[[ $current != = ]] || current=''
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		words=$("$program" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
	elif [[ $current == -* ]]; then
		words=$(_profctl_help "$program" "$command" | grep -E '^ +-' |
			sed -E 's/^ +//; s/  .*//' | grep -oE -- '--[a-z][a-z0-9-]*')
	elif [[ $previous =~ ^-[a-z-]+$ ]]; then
		words=$(_profctl_values "$program" "$command" "$previous")
		if [[ $previous =~ ^(-e|--event)$ && $current == *,* ]]; then
			kept=${current%,*},
			current=${current##*,}
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -P "$kept" -W "$words" -- "$current")
}

complete -o default -F _profctl profctl
