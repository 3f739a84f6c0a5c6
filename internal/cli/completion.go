package cli

import (
	"fmt"
	"slices"
	"strings"

	"ulplab/magics"
)

// completeCommand is what the scripts call. Its arguments are the words after
// "ulplab", the last being the one under the cursor. Where it prints nothing,
// the shell offers file names.
const completeCommand = "__complete"

var completionScripts = map[string]string{
	"bash": `_ulplab() {
	local IFS=$'\n'
	COMPREPLY=($("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _ulplab ulplab
`,
	"zsh": `#compdef ulplab
_ulplab() {
	local -a found
	found=(${(f)"$(ulplab __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	compadd -a found || _files
}
compdef _ulplab ulplab
`,
	"fish": `function __ulplab
	set -l words (commandline -opc)
	set -l last (commandline -ct)
	set -e words[1]
	ulplab __complete $words "$last" 2>/dev/null | string match -e ''
end
complete -c ulplab -n '__ulplab >/dev/null' -f -a '(__ulplab)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish. For example, add to ~/.bashrc: eval \"$(ulplab completion bash)\""`
}

func (c *completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

func printCompletions(words []string) error {
	if len(words) == 0 || words[len(words)-1] == "=" {
		words = append(words, "")
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "=" }) // bash cuts --flag=value in three
	for _, candidate := range candidates(words) {
		if strings.HasPrefix(candidate, words[len(words)-1]) {
			fmt.Println(candidate)
		}
	}
	return nil
}

func candidates(words []string) (found []string) {
	if len(words) == 1 {
		return append(commandNames(), "--help", "--version")
	}
	last := words[len(words)-1]
	if node := own(words[0]); node != nil {
		for _, flag := range node.Flags {
			if strings.HasPrefix(last, "-") {
				found = append(found, "--"+flag.Name)
			}
		}
		if len(node.Positional) > 0 && node.Positional[0].Enum != "" {
			found = append(found, node.Positional[0].EnumSlice()...)
		}
		return found
	}
	shell := magics.New()
	defer shell.Close()
	line := "%" + strings.Join(words, " ")
	completion := shell.Complete(line, len(line))
	for _, match := range completion.Matches {
		// The shell is better at paths, and an operand here is far more often a file than a function.
		if start := len(line) - len(last); completion.Start >= start && match.Kind != "path" && match.Kind != "function" {
			found = append(found, line[start:completion.Start]+match.Text)
		}
	}
	return found
}
