package compat

import (
	"flag"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

const namesFile = "testdata/names.txt"

var recordNames = flag.Bool("record-names", false, "add today's public names to "+namesFile)

// output runs a program in the checkout, and returns its standard output.
func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir = root
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", name, args, err, stdout, &stderr)
	}
	return string(stdout)
}

var buildCommand = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("make", "-C", root, "build/hfilekit").CombinedOutput()
})

func requireCommand(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("builds the command, which make test would otherwise do and check twice")
	}
	if printed, err := buildCommand(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

// publicNames lists the names of a checkout whose command has been built.
func publicNames(t *testing.T, checkout string, api *types.Package) []string {
	t.Helper()
	return slices.Concat(
		commandNames(t, filepath.Join(checkout, "build", "hfilekit")),
		jsonKeys("job key ", api.Scope().Lookup("Job").Type()),
		jsonKeys("summary key ", api.Scope().Lookup("Summary").Type()),
		cDeclarations(string(readFile(t, filepath.Join(checkout, "capi", "hfilekit.h")))),
		lines(output(t, "python3", "compat/python_names.py", filepath.Join(checkout, "bindings", "python", "hfilekit"))),
		javaNames(t, filepath.Join(checkout, "bindings", "java", "src", "main", "java", "io", "github", "hfilekit")),
	)
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+) `)
	flagInHelp    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--?)(\[no-\])?([\w.-]+)`)
)

// commandNames reads the commands and their flags from the help.
func commandNames(t *testing.T, program string) (names []string) {
	t.Helper()
	help := output(t, program, "--help")
	names = flagNames("flag hfilekit ", help)
	for _, match := range commandInHelp.FindAllStringSubmatch(help, -1) {
		command := match[1]
		names = append(names, "command "+command)
		names = append(names, flagNames("flag "+command+" ", output(t, program, command, "--help"))...)
	}
	return names
}

// isUnlistedFlag reports whether name is "flag COMMAND FLAG" of a flag that the command accepts, whatever its help says.
func isUnlistedFlag(name string) bool {
	words := strings.Fields(name)
	if len(words) != 3 || words[0] != "flag" {
		return false
	}
	// The parser stops at the first flag that it does not know, so nothing runs. The flag may take one as its value.
	const unknown = "--no-such-flag"
	printed, _ := exec.Command(filepath.Join(root, "build", "hfilekit"), words[1], words[2], unknown, unknown).CombinedOutput()
	return strings.Contains(string(printed), "unknown flag "+unknown) || strings.Contains(string(printed), words[2]+": ")
}

func flagNames(prefix, help string) (names []string) {
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		names = append(names, prefix+match[2]+match[4])
		if short := match[1]; short != "" {
			names = append(names, prefix+short)
		}
		if negatable := match[3] != ""; negatable {
			names = append(names, prefix+"--no-"+match[4])
		}
	}
	return names
}

// jsonKeys lists the keys of a struct, and of the structs within it.
func jsonKeys(prefix string, typ types.Type) (keys []string) {
	switch typ := typ.Underlying().(type) {
	case *types.Pointer:
		return jsonKeys(prefix, typ.Elem())
	case *types.Slice:
		return jsonKeys(prefix, typ.Elem())
	case *types.Struct:
		for i := range typ.NumFields() {
			field := typ.Field(i)
			key, _, _ := strings.Cut(reflect.StructTag(typ.Tag(i)).Get("json"), ",")
			switch {
			case field.Embedded():
				keys = append(keys, jsonKeys(prefix, field.Type())...)
			case key != "" && key != "-":
				keys = append(keys, prefix+key)
				keys = append(keys, jsonKeys(prefix+key+".", field.Type())...)
			}
		}
	}
	return keys
}

// without returns the names that others lacks.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// addNames records names. It removes none.
func addNames(t *testing.T, names []string) {
	t.Helper()
	if recorded, err := os.ReadFile(namesFile); err == nil {
		names = append(lines(string(recorded)), names...)
	}
	slices.Sort(names)
	writeFile(t, namesFile, []byte(strings.Join(slices.Compact(names), "\n")+"\n"))
}

func TestEveryPublicNameIsKeptAndRecorded(t *testing.T) {
	requireCommand(t)
	api, err := todaysAPI()
	check(t, err)
	today := publicNames(t, root, api[module])
	if *recordNames {
		addNames(t, today)
	}
	recorded := lines(string(readFile(t, namesFile)))
	for _, name := range without(recorded, today) {
		if !isUnlistedFlag(name) {
			t.Errorf("%q is gone, and programs may use it; bring it back", name)
		}
	}
	for _, name := range without(today, recorded) {
		t.Errorf("%q is new; if it is to stay for good, run make record-names", name)
	}
}

func TestAFlagThatIsNotInTheHelpCountsOnlyIfItIsAccepted(t *testing.T) {
	requireCommand(t)
	for name, want := range map[string]bool{
		"flag write --keytab": true, "flag write --retries": true, "flag write --table": false, "flag gone --table": false,
	} {
		if got := isUnlistedFlag(name); got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestTheNameCheckFindsWhatWasRemoved(t *testing.T) {
	const help = "  -D, --define=KEY=VALUE  Set it.\n      --[no-]create       Create it.\n"
	const job = "type Job struct{ Null string `json:\"null\"`; Plan []struct{ N int `json:\"files\"` } `json:\"plan\"` }"
	header := string(readFile(t, filepath.Join(root, "capi", "hfilekit.h")))
	java := string(readFile(t, filepath.Join(root, "bindings/java/src/main/java/io/github/hfilekit/HFileKitException.java")))
	const python = "__all__ = ['load']\ndef load(paths, *, on_progress=None): ...\n"

	flags := func(text string) []string { return flagNames("", text) }
	keys := func(text string) []string {
		return jsonKeys("", typeCheck(t, "p", text, nil).Scope().Lookup("Job").Type())
	}
	pythonNames := func(text string) []string {
		dir := filepath.Join(t.TempDir(), "hfilekit")
		writeFile(t, filepath.Join(dir, "__init__.py"), []byte(text))
		return lines(output(t, "python3", "compat/python_names.py", dir))
	}
	for _, c := range []struct {
		list                func(string) []string
		text, remove, wants string
	}{
		{flags, help, "-D, ", "-D"},
		{flags, help, "[no-]", "--no-create"},
		{keys, job, "`json:\"files\"`", "plan.files"},
		{cDeclarations, header, "HFK_FORKED = 8,", "c HFK_FORKED = 8"},
		{cDeclarations, header, "void hfk_free(void *memory);", "c void hfk_free(void *memory)"},
		{pythonNames, python, ", *, on_progress=None", "python hfilekit.load(on_progress=)"},
		{javaDeclarations, java, "CORRUPT,", "java HFileKitException.Kind.CORRUPT"},
		{javaDeclarations, java, "public Kind kind", "java HFileKitException: public Kind kind()"},
	} {
		gone := without(c.list(c.text), c.list(strings.Replace(c.text, c.remove, "", 1)))
		if !slices.Equal(gone, []string{c.wants}) {
			t.Errorf("without %q the check misses %q, want %q", c.remove, gone, c.wants)
		}
	}
}
