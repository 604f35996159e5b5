package cli

import (
	"context"
	"embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/hfilekit/hfilekit/internal/base/errs"
)

// A shell's script knows no names, so a saved copy does not go stale. It runs "hfilekit __complete WORD...",
// whose last word is the one being typed, and gets a line for each candidate, with any description after a tab.
const (
	completeCommand = "__complete"
	completePaths   = ":paths" // in place of candidates: the shell is to complete a path
)

//go:embed shells
var shellScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func init() {
	register(command{
		name: "completion", help: "Print the script that makes a shell complete commands and flags.", streams: true,
		examples: []example{
			{"bash, for every new shell", "completion bash > ~/.local/share/bash-completion/completions/hfilekit"},
			{"zsh, with that folder in fpath", "completion zsh > ~/.zfunc/_hfilekit"},
			{"fish", "completion fish > ~/.config/fish/completions/hfilekit.fish"},
		},
		hidden:   []string{"verbose", "quiet"},
		argument: "shell", argumentHelp: "bash, zsh or fish.", single: true, words: shells,
		run: func(_ context.Context, in *invocation) error {
			shell := in.job.Inputs[0]
			if !slices.Contains(shells, shell) {
				return errs.Usagef("there is no completion for %q; name bash, zsh or fish", shell)
			}
			script, err := shellScripts.ReadFile("shells/" + shell)
			if err == nil {
				_, err = os.Stdout.Write(script)
			}
			return err
		},
	})
}

func printCandidates(words []string) int {
	parser, _, err := newParser(commands)
	if err != nil || len(words) == 0 {
		return exitUsage
	}
	for _, line := range candidates(parser.Model.Node, words) {
		fmt.Println(line)
	}
	return exitDone
}

// candidates returns what may stand for the last of the words.
func candidates(root *kong.Node, words []string) []string {
	before, typed := splitAtEquals(words)
	var offers []string
	name := commandIndex(before)
	if name < 0 {
		offers = topCandidates(root, typed)
	} else if i := slices.IndexFunc(root.Children, func(n *kong.Node) bool { return n.Name == before[name] }); i >= 0 {
		offers = commandCandidates(root.Children[i], before[len(before)-1], typed)
	}
	return slices.DeleteFunc(offers, func(offer string) bool {
		return offer != completePaths && !strings.HasPrefix(offer, typed)
	})
}

// splitAtEquals returns the word being typed and those before it. Of --flag=value that is the value,
// whether the shell passes it as one word or, like bash, as three.
func splitAtEquals(words []string) (before []string, typed string) {
	before, typed = slices.Clone(words[:len(words)-1]), words[len(words)-1]
	if flag, value, found := strings.Cut(typed, "="); found && strings.HasPrefix(flag, "--") {
		return append(before, flag), value
	}
	if typed == "=" {
		return before, ""
	}
	return slices.DeleteFunc(before, func(word string) bool { return word == "=" }), typed
}

func topCandidates(root *kong.Node, typed string) (offers []string) {
	if strings.HasPrefix(typed, "-") {
		return flagCandidates(root.Flags)
	}
	for _, node := range root.Children {
		offers = append(offers, node.Name+"\t"+node.Help)
	}
	return offers
}

func commandCandidates(node *kong.Node, previous, typed string) []string {
	c := commandNamed(node.Name)
	flags := c.listedFlags(node)
	i := slices.IndexFunc(flags, func(flag *kong.Flag) bool {
		return previous == "--"+flag.Name || flag.Short != 0 && previous == "-"+string(flag.Short)
	})
	switch {
	case i >= 0 && !flags[i].IsBool():
		return valueCandidates(flags[i])
	case strings.HasPrefix(typed, "-") || c.argument == "":
		return flagCandidates(flags)
	case len(c.words) > 0:
		return slices.Clone(c.words)
	default:
		return []string{completePaths}
	}
}

func flagCandidates(flags []*kong.Flag) (offers []string) {
	for _, flag := range flags {
		offers = append(offers, "--"+flag.Name+"\t"+flag.Help)
		if flag.Tag.Negatable != "" {
			offers = append(offers, "--no-"+flag.Name)
		}
	}
	return offers
}

var (
	pathPlaceholder = regexp.MustCompile(`^(FILE|DIR|URL)\b`)
	parenthesis     = regexp.MustCompile(` \([^)]*\)`)
	// choicesInHelp finds "a, b or c" at the start of a flag's help or after a colon, so that no list is kept twice.
	choicesInHelp   = regexp.MustCompile(`(?:^|: )((?:[a-z][\w-]*, )*[a-z][\w-]*,? or [a-z][\w-]*)`)
	choiceSeparator = regexp.MustCompile(`,? or |, `)
)

func valueCandidates(flag *kong.Flag) []string {
	if pathPlaceholder.MatchString(flag.PlaceHolder) {
		return []string{completePaths}
	}
	match := choicesInHelp.FindStringSubmatch(parenthesis.ReplaceAllString(flag.Help, ""))
	if match == nil {
		return nil
	}
	return choiceSeparator.Split(match[1], -1)
}
