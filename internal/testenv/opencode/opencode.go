// Package opencode drives the real opencode program with a scripted model. Begin the test with offline.Enter.
package opencode

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"skex/internal/testenv"
	"skex/internal/testenv/offline"
	"skex/internal/testenv/scripted"
)

type object = map[string]any

// Step is one reply of the model.
type Step = scripted.Step

// Bash types a command into OpenCode's shell tool.
func Bash(command string) Step {
	return scripted.Call("bash", object{"command": command, "description": "Run a command"})
}

// Skill activates a skill through OpenCode's own tool.
func Skill(name string) Step { return scripted.Call("skill", object{"name": name}) }

// Say is the model's last word.
func Say(text string) Step { return scripted.Say(text) }

// Host is one installation of OpenCode, with a scratch home folder.
type Host struct {
	Home    string
	Project string
	Model   *scripted.Model
	// Env adds to the clean environment.
	Env []string

	t testing.TB
}

// New returns a Host that works in the folder project.
func New(t testing.TB, project string) *Host {
	t.Helper()
	testenv.Program(t, "opencode")
	testenv.Program(t, "rg") // Its skill tool would download one.
	return &Host{Home: testenv.Dir(t), Project: project, Model: scripted.New(t), t: t}
}

// Command returns "opencode ARG...", set up for the scripted model. It reads the project's configuration and writes none.
func (h *Host) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	config, _ := json.Marshal(object{
		"model": "loopback/scripted",
		"share": "disabled",
		"provider": object{"loopback": object{
			"npm":     "@ai-sdk/openai-compatible",
			"options": object{"baseURL": h.Model.URL + "/v1", "apiKey": "none"},
			"models":  object{"scripted": object{"tool_call": true}},
		}},
	})
	command := offline.Command(h.t, h.Home, "opencode", args...)
	command.Dir = h.Project
	command.Env = append(command.Env,
		"PWD="+h.Project,
		"OPENCODE_CONFIG_CONTENT="+string(config),
		"npm_config_offline=true", // or it waits for the registry at start
		"OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	)
	command.Env = append(command.Env, h.Env...)
	return command
}

// Output runs "opencode ARG..." to success and returns its stdout.
func (h *Host) Output(args ...string) []byte {
	h.t.Helper()
	// Into a pipe, opencode can exit before a long output is flushed.
	stdout, err := os.Create(filepath.Join(testenv.Dir(h.t), "stdout"))
	if err != nil {
		h.t.Fatal(err)
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	command := h.Command(append([]string{"--print-logs", "--log-level", "WARN"}, args...)...)
	command.Stdout, command.Stderr = stdout, &stderr
	runErr := command.Run()
	output, err := os.ReadFile(stdout.Name())
	if runErr != nil || err != nil {
		h.t.Fatalf("opencode %q: %v, %v\n%s\n%s", args, runErr, err, output, &stderr)
	}
	return output
}

// ToolCall is a call as OpenCode recorded it.
type ToolCall struct {
	Tool  string `json:"tool"`
	State struct {
		// Status is "completed" or "error". A shell command that fails is completed.
		Status   string          `json:"status"`
		Input    json.RawMessage `json:"input"`
		Output   string          `json:"output"`
		Error    string          `json:"error"`
		Metadata json.RawMessage `json:"metadata"`
	} `json:"state"`
}

// Turn is what one "opencode run" did.
type Turn struct {
	Session string
	Calls   []ToolCall
}

// Run gives OpenCode a prompt in a new session, and has the model reply with steps. Whatever asks the user is refused.
func (h *Host) Run(prompt string, steps ...Step) Turn {
	h.t.Helper()
	h.Model.Script(steps...)
	var turn Turn
	for line := range bytes.Lines(h.Output("run", "--format", "json", "--title", "Test", prompt)) {
		var event struct {
			Type      string
			SessionID string
			Part      ToolCall
		}
		if err := json.Unmarshal(line, &event); err != nil || event.Type == "error" {
			h.t.Fatalf("opencode run printed %s", line)
		}
		turn.Session = event.SessionID
		if event.Type == "tool_use" {
			turn.Calls = append(turn.Calls, event.Part)
		}
	}
	return turn
}

// Export returns a session's transcript, as "opencode export" prints it.
func (h *Host) Export(session string) []byte {
	h.t.Helper()
	return h.Output("export", session)
}
