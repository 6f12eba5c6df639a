package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// What skex may add to a bare start: so many milliseconds, or this share of it if that is more.
const (
	mostAdded      = 6.0
	mostAddedShare = 0.15
)

// engines times each engine through exec, beside the same script on an interpreter whose own caches are warm.
func (l *lab) engines() []comparison {
	// Bare starts get a copy of the skill, with its packages installed in the usual way.
	skill, plain := filepath.Join(l.dir, "engines"), filepath.Join(l.dir, "plain")
	// As under skex, no runtime spends time calling its maker.
	quiet := *l
	quiet.env = slices.Concat(l.env, []string{"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DENO_NO_UPDATE_CHECK=1", "DO_NOT_TRACK=1", "NPM_CONFIG_UPDATE_NOTIFIER=false"})
	prepared := sync.OnceValue(func() error { return quiet.installPackages(skill, plain) })
	compareIn := func(caller *lab, name, script string, rounds int, setUp func() error, interpreter ...string) comparison {
		bare := quiet.command(nil, append(interpreter, filepath.Join(plain, "scripts", script))...)
		return comparison{name: "engine, " + name, rounds: rounds, pause: 5 * time.Millisecond, contenders: []contender{
			{name: "skex", call: after(setUp, caller.command(nil, l.binary, "exec", filepath.Join(skill, "scripts", script)))},
			{name: "bare start", call: bare, verdict: added},
		}}
	}
	compare := func(name, script string, rounds int, setUp func() error, interpreter ...string) comparison {
		return compareIn(l, name, script, rounds, setUp, interpreter...)
	}
	oldBun, withOldBun := filepath.Join(l.dir, "old", "bun"), *l
	withOldBun.env = append(slices.Clip(l.env), "PATH="+filepath.Dir(oldBun)+string(os.PathListSeparator)+os.Getenv("PATH"))
	linked := sync.OnceValue(after(prepared, func() error { return linkProgram("bun13", oldBun) }))
	python, wazero := filepath.Join(plain, ".venv", "bin", "python"), filepath.Join(l.dir, "wazero")
	deno := []string{"deno", "run", "--allow-all", "--no-config", "--node-modules-dir=none"}
	built := after(prepared, func() error { return buildWasm(wazero, skill, plain) })
	return []comparison{
		compare("shell", "empty.sh", 200, prepared, "bash"),
		compare("Python", "empty.py", 200, prepared, "python3"),
		compare("Python with a package", "package.py", 200, prepared, python),
		compare("Node", "empty.cjs", 100, prepared, "node"),
		compare("Node, an ES module", "empty.mjs", 100, prepared, "node"),
		compare("Node requiring a package", "package.cjs", 100, prepared, "node"),
		compare("Node importing a package", "package.mjs", 100, prepared, "node"),
		compare("Deno", "empty-deno.ts", 200, prepared, deno...),
		compare("Deno with a package", "package-deno.ts", 200, prepared, deno...),
		compare("Bun", "empty-bun.ts", 200, prepared, "bun", "run"),
		compare("Bun with a package", "package-bun.ts", 200, prepared, "bun", "run"),
		compareIn(&withOldBun, "Bun 1.3", "empty-bun.ts", 200, linked, oldBun, "run"),
		compareIn(&withOldBun, "Bun 1.3 with a package", "package-bun.ts", 200, linked, oldBun, "run"),
		compare("Ruby", "empty.rb", 200, prepared, "ruby"),
		compare("PowerShell", "empty.ps1", 60, prepared, "pwsh", "-NoProfile", "-NonInteractive", "-File"),
		compare("WebAssembly", "empty.wasm", 100, built, wazero, "run", "-cachedir", wazero+"-cache"),
	}
}

func added(skex, bare float64) string {
	most := max(mostAdded, mostAddedShare*bare)
	return fmt.Sprintf("adds %.1f ms, at most %.1f %s", skex-bare, most, outcome(skex-bare <= most))
}

// installPackages prepares the skill, and makes plain a copy that runs without skex.
func (l *lab) installPackages(skill, plain string) error {
	if err := os.CopyFS(plain, os.DirFS(skill)); err != nil {
		return err
	}
	// Only the installers get these, since a runtime that reads certificates starts slower.
	online, certificates := *l, os.Getenv("SSL_CERT_FILE")
	online.workspace = plain
	online.env = slices.Concat(l.env, []string{"NODE_EXTRA_CA_CERTS=" + certificates, "DENO_TLS_CA_STORE=system"})
	for _, args := range [][]string{
		{l.binary, "prepare", skill},
		{"uv", "venv", "--python", "python3"},
		{"uv", "pip", "install", "--compile-bytecode", "six==1.17.0"},
		{"npm", "install", "--no-audit"},
		{"deno", "cache", "--no-config", "--node-modules-dir=none", "scripts/package-deno.ts"},
	} {
		if err := online.command(nil, args...)(); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
	}
	return nil
}

// linkProgram gives a program on PATH another name, in a new folder.
func linkProgram(name, link string) error {
	program, err := exec.LookPath(name)
	return cmp.Or(err, os.Mkdir(filepath.Dir(link), 0o700), os.Symlink(program, link))
}

// buildWasm builds an empty Go program for each skill, and the command of the wazero release that skex embeds.
func buildWasm(wazero string, skills ...string) error {
	err := goBuild(wazero, "github.com/tetratelabs/wazero/cmd/wazero")
	for _, skill := range skills {
		err = cmp.Or(err, goBuild(filepath.Join(skill, "scripts", "empty.wasm"), "skex/bench/testdata/wasm", "GOOS=wasip1", "GOARCH=wasm"))
	}
	return err
}

func goBuild(output, source string, env ...string) error {
	command := exec.Command("go", "build", "-o", output, source)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	return command.Run()
}
