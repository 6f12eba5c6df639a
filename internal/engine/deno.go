package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"skex/internal/engine/store"
	"skex/internal/paths"
)

// The files that prepare leaves in a Deno environment for calls.
const (
	DenoConfig    = "deno.json"
	DenoVariables = "registries"
)

func (b *builder) deno(ctx context.Context) error {
	dir, err := b.environment(store.Deno)
	if err != nil {
		return err
	}
	deno, err := b.finder.Find(ctx, Deno)
	if err != nil {
		return err
	}
	b.use(deno)
	b.set("DENO_DIR", b.denoDir(dir))
	if dir == "" || !paths.Exists(filepath.Join(dir, "remote")) {
		// No compiled package is there to be read, and what Deno wrote would be thrown away.
		b.set("DENO_EMIT_CACHE_MODE", "disable")
	}
	b.set("DENO_NO_UPDATE_CHECK", "1")
	b.set("DENO_NO_PACKAGE_JSON", "1")
	b.set("NO_COLOR", "1")
	// The sandbox decides what the script may touch, so Deno's own permissions would only ask twice.
	b.Args = []string{deno.Path, "run", "--allow-all", "--cached-only", "--no-code-cache", "--node-modules-dir=none"}
	if dir == "" {
		b.Args = append(b.Args, "--no-config", "--no-lock")
	} else {
		variables, _ := os.ReadFile(filepath.Join(dir, DenoVariables))
		b.Env = append(b.Env, strings.Fields(string(variables))...)
		b.Args = append(b.Args, "--config", filepath.Join(dir, DenoConfig))
	}
	for _, flag := range b.file.shebangArgs(Deno) {
		if strings.HasPrefix(flag, "--unstable") || strings.HasPrefix(flag, "--ext=") {
			b.Args = append(b.Args, flag)
		}
	}
	b.Args = append(b.Args, b.script.Path)
	return nil
}

// denoDir returns a DENO_DIR for one call. Deno runs what it finds there, so no code in it outlasts the call.
func (b *builder) denoDir(environment string) string {
	if b.script.Scratch == "" {
		return environment
	}
	// localStorage and Deno KV live in location_data, which therefore leads to the script's home.
	const lasting = "location_data"
	kept := filepath.Join(b.script.Home, ".deno_data")
	isLinked := b.script.Home != "" && b.makeLink(lasting, kept) == nil
	if isLinked {
		_ = os.Mkdir(kept, 0o700)
	}
	// These hold only the names that each module imports and exports. Keeping them saves parsing every package again.
	for _, name := range []string{"dep_analysis_cache_v2", "node_analysis_cache_v2"} {
		if !isLinked || b.makeLink(name, filepath.Join(lasting, name)) != nil {
			// With a folder in its place Deno keeps it in memory, which is quicker than making one to throw away.
			b.makeFolder(name)
		}
	}
	for _, name := range []string{"npm", "remote", "gen/https", "gen/http"} {
		if target := filepath.Join(environment, name); environment != "" && paths.Exists(target) {
			if err := b.makeLink(name, target); err != nil && !errors.Is(err, fs.ErrExist) {
				return environment
			}
		} else if name == "npm" {
			// Deno would make it, and wait for the sandbox to allow that.
			b.makeFolder(name)
		}
	}
	return b.script.Scratch
}

func (b *builder) makeFolder(name string) {
	if folder := filepath.Join(b.script.Scratch, name); os.Mkdir(folder, 0o700) == nil {
		b.Made = append(b.Made, folder)
	}
}

func (b *builder) makeLink(name, target string) error {
	if folder := filepath.Dir(name); folder != "." {
		b.makeFolder(folder)
	}
	link := filepath.Join(b.script.Scratch, name)
	b.Made = append(b.Made, link)
	return os.Symlink(target, link)
}
