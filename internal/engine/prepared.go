package engine

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"skex/internal/engine/interpreter"
	"skex/internal/engine/store"
	"skex/internal/source"
	"skex/internal/textfile"
)

// preparedFor returns what prepare made for a script. Running with other versions than those now declared is an error.
func preparedFor(script Script, file *File) (store.Entry, error) {
	if script.NoPackages {
		return store.Entry{}, nil
	}
	entry := store.LoadEntry(script.Skill, cmp.Or(script.Key(), store.Library))
	if script.Key() != "" && len(entry.Environments) > 0 && entry.Declared != file.Declared(script.Skill, entry.Files) {
		return entry, (&Launch{script: script}).prepareAgain("its declared dependencies have changed since it was prepared")
	}
	return entry, nil
}

// Declared returns a digest of the dependencies that the script declares in itself and in the given files of its skill.
func (f *File) Declared(skill string, files []string) string {
	var parts []string
	if metadata := f.metadata(); metadata != nil {
		parts = append([]string{metadata.RequiresPython}, metadata.Dependencies...)
	}
	for _, name := range files {
		text, _ := textfile.Read(filepath.Join(skill, name), maxText)
		parts = append(parts, string(text))
	}
	return store.Key(parts...)
}

// metadata returns nil for a block that cannot be read: Python does not care, and prepare reports it.
func (f *File) metadata() *source.Metadata {
	if f.Engine != Python {
		return nil
	}
	metadata, _ := source.ScriptMetadata(f.Text)
	return metadata
}

// PackageFolders returns the site-packages or node_modules folders that the script's imports are looked for in, given what was prepared.
func (f *File) PackageFolders(ctx context.Context, finder interpreter.Finder, prepared store.Entry) []string {
	var folders []string
	environment, isPrepared := prepared.Environments[store.Ecosystem(f.Engine)]
	switch f.Engine {
	case Python:
		host, hostErr := f.HostPython(ctx, finder)
		if python, err := interpreter.VenvPython(environment.Dir()); isPrepared && err == nil {
			if folders = python.SitePackages(); hostErr == nil && host.Installed() != python.Installed() {
				return folders
			}
		}
		if hostErr == nil {
			folders = slices.Concat(folders, host.SitePackages(), host.Libraries)
		}
	case Node, Bun:
		if isPrepared {
			folders = append(folders, filepath.Join(environment.Dir(), "node_modules"))
		}
		if node, err := finder.Find(ctx, Node); f.Engine == Node && err == nil && node.Prefix != "" {
			folders = append(folders, globalModules(node))
		}
	}
	return folders
}
