package cli

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/hfilekit/hfilekit/internal/base/errs"
)

// sharedFlags may stand before or after the name of any command. None takes a value.
type sharedFlags struct {
	Verbose bool             `short:"v" xor:"volume" help:"Log each phase's time and each retry, with timestamps."`
	Quiet   bool             `short:"q" xor:"volume" help:"Print no progress and no line of success; only results, warnings and errors."`
	Version kong.VersionFlag `help:"Print the version and the commit."`
}

// newParser returns a parser of some commands, whose root is a *sharedFlags, and their grammars by name.
func newParser(commands []command, more ...kong.Option) (*kong.Kong, map[string]grammar, error) {
	options := []kong.Option{
		kong.Name("hfilekit"),
		kong.Vars{"version": version()},
		kong.Help(printHelp),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120}),
		kong.WithHyphenPrefixedParameters(true), // for --retries -1
	}
	grammars := map[string]grammar{}
	for _, c := range commands {
		grammars[c.name] = newGrammar(c)
		options = append(options, grammars[c.name].option())
	}
	parser, err := kong.New(new(sharedFlags), append(options, more...)...)
	if err != nil {
		return nil, nil, err
	}
	parser.Model.HelpFlag.Help = "Show this help."
	return parser, grammars, nil
}

// parse fills in the invocation, and returns its command.
func parse(args []string, in *invocation) (command, error) {
	// kong would replace such bytes, and so name another file or value.
	if i := slices.IndexFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }); i >= 0 {
		return command{}, errs.Usagef(`argument %d is not UTF-8; write a key's or a separator's bytes as \xNN, `+
			"and reach a file of such a name through its folder or a link", i+1)
	}
	parser, grammars, err := newParser(commandsFor(args))
	if err != nil {
		return command{}, err
	}
	allowNegativeItems(parser)
	given := recordFlags(parser)
	parsed, err := parser.Parse(hoistSharedFlags(args))
	if err != nil {
		return command{}, errs.Usagef("%w; see %s --help", err, helpTopic(err))
	}
	chosen := grammars[parsed.Selected().Name]
	if err := chosen.fill(in, given); err != nil {
		return chosen.command, err
	}
	shared := parser.Model.Target.Interface().(sharedFlags)
	in.job.Verbose = (in.job.Verbose || shared.Verbose) && !shared.Quiet // A flag overrides the job file.
	in.quiet = shared.Quiet
	return chosen.command, nil
}

// commandsFor returns only the command that args start with, if any, since the grammars of all take 20 ms to build.
func commandsFor(args []string) []command {
	if len(args) > 0 && commandNamed(args[0]).name != "" {
		return []command{commandNamed(args[0])}
	}
	return commands
}

// helpTopic names the command that a parser's error is about.
func helpTopic(err error) string {
	failed, ok := errors.AsType[*kong.ParseError](err)
	if !ok || failed.Context == nil || failed.Context.Selected() == nil {
		return "hfilekit"
	}
	return failed.Context.Selected().FullPath()
}

// commandIndex returns the position of the command's name, or -1.
func commandIndex(args []string) int {
	return slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
}

// hoistSharedFlags moves our own flags in front of a verbatim command, after which the parser reads none.
func hoistSharedFlags(args []string) []string {
	name := commandIndex(args)
	if name < 0 {
		return args
	}
	if !commandNamed(args[name]).verbatim {
		return args
	}
	var ours, rest []string
	for _, arg := range args {
		if slices.Contains([]string{"--help", "-h", "--verbose", "-v", "--quiet", "-q"}, arg) {
			ours = append(ours, arg)
		} else {
			rest = append(rest, arg)
		}
	}
	return append(ours, rest...)
}
