package store

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"skex/internal/testenv"
)

func TestLoadEntryAgreesWithLoadIndex(t *testing.T) {
	testenv.Home(t)
	skill := testenv.Dir(t)
	names := []string{Library, "a.py", "a", "scripts/a b.py", "*.py", "a?py", "#", "@this", "0", `é\"<|>.ts`, "{a}", "!x"}
	index := LoadIndex(skill)
	for _, name := range names {
		index.Scripts[name] = Entry{
			Environments: map[Ecosystem]Environment{Python: {Key: name, Set: "p"}, Node: {Key: "n", Set: name}},
			Files:        []string{name, "package.json"}, Declared: name,
		}
	}
	for field, value := range reflect.ValueOf(index.Scripts["a"]).Fields() {
		if value.IsZero() {
			t.Fatalf("this test leaves out %s", field.Name)
		}
	}
	index.Scripts["bare"] = Entry{}
	if err := index.Save(); err != nil {
		t.Fatal(err)
	}
	for _, name := range append(names, "bare", "absent", "a*") {
		if got, want := LoadEntry(skill, name), index.Scripts[name]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}

	saved, _ := os.ReadFile(IndexPath(skill))
	for kind, text := range map[string]string{
		"cut short":        string(saved[:len(saved)-3]),
		"of a new version": strings.Replace(string(saved), `"version": 1`, `"version": 2`, 1),
		"of another skill": strings.Replace(string(saved), `"skill": "`, `"skill": "x`, 1),
	} {
		testenv.Write(t, SkillFolder(skill), map[string]string{indexName: text})
		if got := LoadEntry(skill, "a"); got.Environments != nil || len(LoadIndex(skill).Scripts) > 0 {
			t.Errorf("an index %s gave %+v", kind, got)
		}
	}
}
