//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"skex"
	"skex/internal/testenv"
	"skex/internal/testenv/offline"
	"skex/internal/testenv/opencode"
	"skex/internal/testenv/scripted"
)

func (f *fixture) openCode(t *testing.T) *opencode.Host {
	host := opencode.New(t, f.workspace)
	host.Home, host.Env = f.home, f.env
	return host
}

func TestOpenCode(t *testing.T) {
	if !offline.Enter(t) {
		return
	}
	runCases(t, func(t *testing.T, f *fixture) driver {
		f.connect(t, "opencode")
		server := f.openCode(t).Serve()
		return func(ctx context.Context, c call) (*skex.Result, error) {
			calls, err := server.Turn(ctx, scripted.Call(c.hosted()))
			switch {
			case err != nil || len(calls) != 1:
				return nil, fmt.Errorf("calls %+v: %w", calls, err)
			case ctx.Err() != nil:
				return nil, nil // OpenCode drops the answer to a call that the user interrupted.
			}
			return asModelReads(calls[0].State.Output+calls[0].State.Error, calls[0].State.Status != "completed"), nil
		}
	})
}

func TestOpenCodeRunsASkillsCommandsInTheSandbox(t *testing.T) {
	if !offline.Enter(t) {
		return
	}
	f := hostFixture(t)
	host := f.openCode(t)
	host.Run("Fill in the form.", opencode.Bash(f.fillFromTheSkill("moved.txt")))
	if got := f.take(t, "moved.txt"); got != "in the open, nobody" {
		t.Errorf("before connect: %q", got)
	}

	f.connect(t, "opencode", "--user", "--allow", "filesystem-write")
	steps := []opencode.Step{opencode.Skill("forms")}
	for _, command := range append(formCommands(t), f.fillFromTheSkill("moved.txt")) {
		steps = append(steps, opencode.Bash(command))
	}
	turn := host.Run("Fill in the form.", steps...)
	if len(turn.Calls) == 0 || turn.Calls[0].State.Status != "completed" {
		t.Errorf("the skill was not loaded: %+v", turn)
	}
	f.checkFormFilled(t, turn)
}

func TestOpenCodeAsksTheUser(t *testing.T) {
	if !offline.Enter(t) {
		return
	}
	f := hostFixture(t)
	testenv.Write(t, f.workspace, map[string]string{"opencode.json": `{
		"permission": {"bash": {"python scripts/blanks.py *": "deny", "skex connect *": "deny"}},
		"agent": {"build": {"permission": {"edit": "allow"}}}}`})
	f.connect(t, "opencode")
	host := f.openCode(t)
	server := host.Serve()
	// turn makes one call, and checks how many questions the user got.
	turn := func(reply string, questions int, step opencode.Step, settings map[string]any) (said string, asked []string) {
		t.Helper()
		server.Answer(reply)
		calls, err := server.TurnWith(t.Context(), settings, step)
		testenv.Must(t, err)
		if asked = server.Asked(); len(asked) != questions || len(calls) != 1 {
			t.Fatalf("%v: asked %q, want %d questions: %+v", step, asked, questions, calls)
		}
		return calls[0].State.Output + calls[0].State.Error, asked
	}
	plain := map[string]any{}
	silent := map[string]any{"permission": []map[string]string{{"permission": "*", "pattern": "*", "action": "allow"}}}
	write := scripted.Call(tool("act_and_write", "write", "out.txt").hosted())
	for _, c := range []struct {
		reply     string
		settings  map[string]any
		questions int
		want      string
	}{
		{"reject", plain, 1, ""},
		{"once", silent, 0, ""},
		{"once", plain, 1, "written"},
		{"reject", plain, 1, ""},
		{"always", plain, 1, "written"},
		{"reject", plain, 0, "written"},
	} {
		said, asked := turn(c.reply, c.questions, write, c.settings)
		if got := f.take(t, "out.txt"); got != c.want || c.want == "" && !strings.Contains(said, "skex trust") {
			t.Errorf("%+v: wrote %q and said %s", c, got, said)
		}
		if len(asked) > 0 && !strings.Contains(asked[0], "act_and_write") && !strings.Contains(asked[0], "cases") {
			t.Errorf("the question does not say what it is about: %q", asked)
		}
	}

	turn("reject", 0, opencode.Bash("skex list"), plain)
	turn("reject", 1, opencode.Bash("true && skex trust cases --allow network"), plain)
	turn("reject", 1, opencode.Bash("skex exec --sandbox=off forms/scripts/blanks.py form.txt"), plain)
	// What the user denied is neither asked about nor rewritten into something that is allowed.
	turn("once", 0, opencode.Bash("skex connect claude"), plain)
	if said, _ := turn("once", 0, opencode.Bash(formCommands(t)[0]), plain); f.take(t, "blanks.txt")+f.take(t, ".mcp.json") != "" {
		t.Errorf("a denied command ran: %s", said)
	}

	if want := `"required":["mode","text"]`; !strings.Contains(host.Model.Tools(), want) {
		t.Errorf("the model was not shown the manifest's schema: %.3000s", host.Model.Tools())
	}
	if len(f.servers()) != 1 {
		t.Errorf("skex processes: %v, want one", f.servers())
	}
	testenv.Must(t, server.Request(http.MethodPost, "/instance/dispose", nil, nil))
	testenv.Eventually(t, "skex to end with the plugin", func() bool { return len(f.servers()) == 0 })
}

func TestOpenCodeWithoutSkexKeepsItsShell(t *testing.T) {
	if !offline.Enter(t) {
		return
	}
	f := hostFixture(t)
	testenv.Write(t, f.workspace, map[string]string{"opencode.json": `{"permission": "allow"}`})
	f.connect(t, "opencode")
	host := f.openCode(t)
	host.Env = append(host.Env, "PATH="+os.Getenv("PATH"))
	calls := host.Run("Go on.", opencode.Bash("echo $((40 + 2))"), opencode.Bash("skex trust forms")).Calls
	if len(calls) != 2 || calls[0].State.Output != "42\n" || !strings.Contains(calls[1].State.Error, "rejected") {
		t.Errorf("%+v", calls)
	}
}
