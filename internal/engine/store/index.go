package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"skex/internal/atomicfile"
)

const (
	indexVersion = 1
	indexName    = "index.json"
)

// Index says which environments a skill's scripts run in. Prepare writes it, and every call reads it.
type Index struct {
	Version int    `json:"version"`
	Skill   string `json:"skill"`
	// Scripts is keyed by slash-separated path. Under Library is what the caller's own code gets.
	Scripts map[string]Entry `json:"scripts"`
}

// Library stands for the whole skill where a script's path is expected.
const Library = "."

// Entry is what was prepared for one script.
type Entry struct {
	// Environments is keyed by ecosystem. A script can have several, because it can start other scripts.
	Environments map[Ecosystem]Environment `json:"environments,omitempty"`
	// Files are the skill's files that declared the script's packages, and Declared is a digest of what they and the script declared.
	Files    []string `json:"files,omitempty"`
	Declared string   `json:"declared,omitempty"`
}

// Ecosystem is a kind of package.
type Ecosystem string

// The kinds of package that skex installs.
const (
	Python Ecosystem = "python"
	Node   Ecosystem = "node"
	Deno   Ecosystem = "deno"
	Bun    Ecosystem = "bun"
)

// Environment is a folder of installed packages.
type Environment struct {
	Key string `json:"key"`
	// Set names the part of the skill's lock that it was made from.
	Set string `json:"set"`
}

// Dir returns the environment's real path.
func (e Environment) Dir() string { return Path(EnvironmentsFolder, e.Key) }

// SkillFolder returns the folder of a skill's index.
func SkillFolder(skill string) string { return Path(PreparedFolder, Key(skill)) }

// IndexPath returns the file of a skill's index.
func IndexPath(skill string) string { return filepath.Join(SkillFolder(skill), indexName) }

// LoadIndex returns a skill's index. One that is absent, damaged or of another version is empty: it can be made again.
func LoadIndex(skill string) *Index {
	if index := readIndex(IndexPath(skill)); index != nil && index.Skill == skill {
		return index
	}
	return &Index{Version: indexVersion, Skill: skill, Scripts: map[string]Entry{}}
}

// LoadEntry returns one script's part of [LoadIndex]. It decodes no other, since every call waits for it.
func LoadEntry(skill, script string) (entry Entry) {
	data, _ := os.ReadFile(IndexPath(skill))
	index := gjson.ParseBytes(data)
	if !gjson.ValidBytes(data) || index.Get("version").Int() != indexVersion || index.Get("skill").Str != skill {
		return entry
	}
	found := index.Get("scripts." + gjson.Escape(script))
	for ecosystem, environment := range found.Get("environments").Map() {
		if entry.Environments == nil {
			entry.Environments = map[Ecosystem]Environment{}
		}
		entry.Environments[Ecosystem(ecosystem)] = Environment{Key: environment.Get("key").Str, Set: environment.Get("set").Str}
	}
	for _, file := range found.Get("files").Array() {
		entry.Files = append(entry.Files, file.Str)
	}
	entry.Declared = found.Get("declared").Str
	return entry
}

func readIndex(path string) *Index {
	var index Index
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &index) != nil || index.Version != indexVersion || index.Scripts == nil {
		return nil
	}
	return &index
}

// Save replaces the skill's index.
func (x *Index) Save() error { return WriteJSON(IndexPath(x.Skill), x) }

// WriteJSON replaces one of skex's own files if it differs, making its folder if need be.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	data = append(data, '\n')
	if old, _ := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = atomicfile.Write(path, data, 0o600)
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}
