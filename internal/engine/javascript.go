package engine

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"skex/internal/engine/interpreter"
	"skex/internal/engine/store"
	"skex/internal/fault"
	"skex/internal/paths"
	"skex/internal/source"
)

// chooseRuntime picks among Node, Deno and Bun: by the shebang, then by what the script uses, then by what the machine has.
func (f *File) chooseRuntime(ctx context.Context, script Script) string {
	switch family := interpreter.Family(f.Shebang.Name()); family {
	case Node, Deno, Bun:
		return family
	}
	if slices.Contains(f.Shebang.Args, Bun) {
		return Bun
	}
	imports := source.JavaScriptImports(f.Text)
	for _, imported := range imports {
		if runtime := runtimeOf(imported.Module); runtime != "" {
			return runtime
		}
	}
	switch {
	case f.uses("Deno") || len(imports) > 0 && inDenoProject(script):
		return Deno
	case f.uses("Bun"):
		return Bun
	case f.needsCompiler(ctx, script, imports):
		return firstOnPath(Bun, Deno, Node)
	}
	return firstOnPath(Node, Bun, Deno)
}

// inDenoProject reports whether the nearest project file above the script, in its skill, is Deno's.
func inDenoProject(script Script) bool {
	for folder := filepath.Dir(script.Path); paths.Within(folder, script.Skill); folder = filepath.Dir(folder) {
		if paths.Exists(filepath.Join(folder, "deno.json")) || paths.Exists(filepath.Join(folder, "deno.jsonc")) {
			return true
		}
		if paths.Exists(filepath.Join(folder, "package.json")) || folder == script.Skill {
			break
		}
	}
	return false
}

// runtimeOf returns the runtime that alone understands an import, or "".
func runtimeOf(specifier string) string {
	scheme, _, hasScheme := strings.Cut(specifier, ":")
	switch {
	case hasScheme && slices.Contains([]string{"npm", "jsr", "http", "https"}, scheme), strings.HasPrefix(specifier, "@std/"):
		return Deno
	case scheme == Bun, !hasScheme && !strings.HasPrefix(specifier, ".") && strings.LastIndex(specifier, "@") > 0:
		return Bun
	}
	return ""
}

// uses reports whether the script's code calls on a runtime's global object without first testing for it.
func (f *File) uses(global string) bool {
	if !bytes.Contains(f.Text, []byte(global+".")) || bytes.Contains(f.Text, []byte("typeof "+global)) {
		return false
	}
	for line := range strings.Lines(string(f.Text)) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), "//")
		before, after, ok := strings.Cut(line, global+".")
		if ok && !strings.HasPrefix(line, "*") && strings.LastIndexAny(" "+before, " (=[{,!") == len(before) && strings.IndexFunc(after, unicode.IsLetter) == 0 {
			return true
		}
	}
	return false
}

// needsCompiler reports whether the installed Node cannot run the script. At best it strips types, and takes import paths as they are.
func (f *File) needsCompiler(ctx context.Context, script Script, imports []source.Import) bool {
	path := script.Path
	if strings.HasSuffix(strings.ToLower(path), "sx") {
		return true
	}
	if f.Language != source.LangTypeScript {
		return false
	}
	node, err := NewFinder(script.Skill, script.Workspace).Find(ctx, Node)
	if err != nil || !node.AtLeast(22, 6) {
		return true
	}
	for _, imported := range imports {
		if strings.HasPrefix(imported.Module, ".") && !paths.IsFile(filepath.Join(filepath.Dir(path), imported.Module)) {
			return true
		}
	}
	return slices.ContainsFunc([]string{"\nenum ", " enum ", "\nnamespace ", "(private ", "(public ", "(readonly "},
		func(word string) bool { return bytes.Contains(f.Text, []byte(word)) })
}

// firstOnPath returns Node when none of the runtimes is there, as the one to ask for.
func firstOnPath(runtimes ...string) string {
	for _, runtime := range runtimes {
		if _, ok := interpreter.OnPath(runtime); ok {
			return runtime
		}
	}
	return Node
}

func (b *builder) node(ctx context.Context) error {
	node, err := b.equipNode(ctx)
	if err != nil {
		return err
	}
	b.set("SKEX_FIRST_PROCESS", "1")
	b.Args = append([]string{node.Path}, b.file.shebangArgs(Node)...)
	if b.file.Language == source.LangTypeScript {
		if !node.AtLeast(22, 6) {
			return fault.New(fault.EngineUnavailable, "%s is TypeScript, which Node %s cannot run", b.script.name(), node.Version).
				WithHint("Install Node 22.6 or later, Bun or Deno.")
		}
		if !node.AtLeast(24, 3) {
			b.Args = append(b.Args, "--experimental-strip-types", "--disable-warning=ExperimentalWarning")
		}
	}
	b.Args = append(b.Args, b.script.Path)
	return nil
}

// equipNode sets up the Node that the script, or a process that it starts, is to get.
func (b *builder) equipNode(ctx context.Context) (*interpreter.Interpreter, error) {
	dir, err := b.environment(store.Node)
	if err != nil {
		return nil, err
	}
	node, err := b.finder.Find(ctx, Node, "nodejs")
	if err != nil {
		return nil, err
	}
	// Deno reads this variable too, but passes over the form with "=". Loading the file would slow its start by a fifth.
	options := `--require="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(b.startup, "node.cjs")) + `"`
	if node.AtLeast(16, 10) {
		options += " --no-global-search-paths"
	}
	b.set("NODE_OPTIONS", options)
	if dir != "" {
		modules := filepath.Join(dir, "node_modules")
		b.folders = append(b.folders, filepath.Join(modules, ".bin"))
		b.set("SKEX_NODE_PREPARED", modules)
		if b.Engine != Node || b.file.mayImport() {
			b.set("SKEX_NODE_LOADER", "1")
		}
	}
	if node.Prefix != "" && !b.script.NoPackages {
		// Skills tell their users to "npm install -g".
		b.set("SKEX_NODE_HOST", globalModules(node))
	}
	b.use(node)
	return node, nil
}

func globalModules(node *interpreter.Interpreter) string {
	return filepath.Join(node.Prefix, "lib", "node_modules")
}

// mayImport reports whether the script could need the hook for "import", which is not free. A plain require of a package does not.
func (f *File) mayImport() bool {
	return slices.ContainsFunc([]string{"import", "export ", `"./`, `'./`, `"../`, `'../`, "__dirname", "child_process"},
		func(word string) bool { return bytes.Contains(f.Text, []byte(word)) })
}

func (b *builder) bun(ctx context.Context) error {
	dir, err := b.environment(store.Bun)
	if dir == "" && err == nil {
		dir, err = b.environment(store.Node)
	}
	if err != nil {
		return err
	}
	bun, err := b.finder.Find(ctx, Bun)
	if err != nil {
		return err
	}
	b.use(bun)
	// An older Bun then runs with no environment at all, and says nothing.
	b.OpensAncestors = !bun.AtLeast(1, 4)
	// Bun would keep compiled code in the home folder, and run it next time.
	b.set("BUN_RUNTIME_TRANSPILER_CACHE_PATH", "0")
	b.set("DO_NOT_TRACK", "1")
	if dir != "" {
		b.set("NODE_PATH", filepath.Join(dir, "node_modules"))
	}
	b.Args = []string{bun.Path, "run", "--no-install", "--config=" + filepath.Join(b.startup, "bunfig.toml"), b.script.Path}
	return nil
}

// CheckConfined returns an error if the interpreter would go wrong in the sandbox of the system goos.
// Seatbelt cannot let a folder be opened without showing what is in it.
func (l *Launch) CheckConfined(goos string) error {
	if !l.OpensAncestors || goos != "darwin" {
		return nil
	}
	return fault.New(fault.EngineUnavailable, "%s needs Bun 1.4 or later: in the macOS sandbox, an older one loses its environment variables", l.script.name()).
		WithHint("Run `bun upgrade`.")
}
