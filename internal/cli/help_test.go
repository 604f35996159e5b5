package cli

import (
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/internal/job/spec"
)

// only makes a command the only one for the rest of the test, since a parser of all is slow to build.
func only(t *testing.T, c command) {
	all := commands
	commands = []command{c}
	t.Cleanup(func() { commands = all })
}

func helpOf(t *testing.T, args ...string) string {
	t.Helper()
	var help strings.Builder
	parser, _, err := newParser(commands, kong.Writers(&help, &help), kong.Exit(func(int) {}))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = parser.Parse(hoistSharedFlags(args)) // Without an exit it goes on, to find what is missing.
	return help.String()
}

var (
	shellWord  = regexp.MustCompile(`'([^']*)'|(\S+)`)
	flagInHelp = regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?--(?:\[no-\])?([\w-]+)`)
)

// argumentsIn returns the arguments of a command in an example, which may be a pipeline.
func argumentsIn(line, name string) (args []string) {
	for stage := range strings.SplitSeq(line, " | ") {
		stage, _, _ = strings.Cut(strings.TrimPrefix(stage, "hfilekit "), " > ")
		if strings.HasPrefix(stage+" ", name+" ") {
			for _, word := range shellWord.FindAllStringSubmatch(stage, -1) {
				args = append(args, word[1]+word[2])
			}
		}
	}
	return args
}

func TestEveryCommandsHelpOpensWithExamplesThatParseAndThenItsCommonFlags(t *testing.T) {
	for _, c := range commands {
		t.Run(c.name, func(t *testing.T) {
			only(t, c)
			if !slices.Contains(commandOrder, c.name) || len(c.examples) < 2 || len(c.examples) > 3 {
				t.Fatalf("a command needs a place in commandOrder and two or three examples, and has %d", len(c.examples))
			}
			help := helpOf(t, c.name, "--help")
			top, _, _ := strings.Cut(help, ":\n  -")
			for _, e := range c.examples {
				var in invocation
				if _, err := parse(argumentsIn(e.line, c.name), &in); err != nil {
					t.Errorf("%s: %v", e.line, err)
				}
				if warnings := spec.Warnings(&in.job, c.scope); len(warnings) > 0 || !strings.Contains(top, e.line) {
					t.Errorf("%s has the warnings %q, or is not at the top of\n%s", e.line, warnings, help)
				}
			}
			var listed []string
			for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
				listed = append(listed, match[1])
			}
			if len(listed) < len(c.common) || !slices.Equal(listed[:len(c.common)], c.common) {
				t.Errorf("the flags are %q, and should start with %q", listed, c.common)
			}
			for flag := range c.wording {
				if !slices.Contains(listed, flag) {
					t.Errorf("there is wording for --%s, which is not listed", flag)
				}
			}
			if slices.ContainsFunc(c.hidden, func(flag string) bool { return slices.Contains(listed, flag) }) {
				t.Errorf("one of %q is listed", c.hidden)
			}
		})
	}
}

// A flag that is left out of the help must be one that is accepted with a warning.
func TestOnlyFlagsWithoutEffectAreHidden(t *testing.T) {
	for _, c := range commands {
		for _, f := range spec.Fields(reflect.TypeFor[hfilekit.Job]()) {
			if len(f.Groups) == 0 || !slices.Contains(c.hidden, f.Flag()) {
				continue
			}
			t.Run(c.name+" "+f.Flag(), func(t *testing.T) {
				only(t, c)
				var in invocation
				if _, err := parse(append(argumentsIn(c.examples[0].line, c.name), "--"+f.Flag(), "1"), &in); err != nil {
					t.Fatal(err)
				}
				if warnings := spec.Warnings(&in.job, c.scope); len(warnings) != 1 || !strings.Contains(warnings[0], "no effect") {
					t.Errorf("the warnings are %q", warnings)
				}
			})
		}
	}
}

func TestTheTopHelpSaysWhenToUseEachWayIn(t *testing.T) {
	advice, list, _ := strings.Cut(helpOf(t, "--help"), "Commands:")
	for _, name := range []string{"import", "load", "put", "write"} {
		if !strings.Contains(advice, "\n    "+name+" ") || !strings.Contains(list, "\n  "+name+" ") {
			t.Errorf("%s is missing from\n%sCommands:%s", name, advice, list)
		}
	}
}

func TestTheVersionNamesTheCommit(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: strings.Repeat("0123456789", 4)}
	for want, info := range map[string]*debug.BuildInfo{
		"012345678901":                           {Settings: []debug.BuildSetting{revision, {Key: "vcs.modified", Value: "false"}}},
		"012345678901, with uncommitted changes": {Settings: []debug.BuildSetting{revision, {Key: "vcs.modified", Value: "true"}}},
		"unknown":                                {},
	} {
		if got := commitOf(info); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}
