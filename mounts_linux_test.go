package skex_test

import (
	"os/exec"
	"testing"

	"skex/internal/testenv"
)

// The host here is a mount namespace of the test's own, with shared mounts as systemd makes them.
func TestMountsPassFromTheHostAndNotToIt(t *testing.T) {
	const host = `
mkdir late && mkfifo go && mount --make-rshared / || exit
before=$(cat /proc/self/mountinfo)
"$@" <>go | {
  read -r started
  [ "$before" = "$(cat /proc/self/mountinfo)" ] || echo "the sandbox changed the host's mounts"
  mount -t tmpfs late late && echo arrived >late/note
  echo 1<>go
  cat
}`
	f := newFixture(t, map[string]string{"x.sh": "echo started; read -r; cat late/note"})
	command := exec.Command(testenv.Program(t, "unshare"), "-Urm", "sh", "-c", host, "sh",
		testenv.Binary(t), "exec", "--sandbox", "namespaces", "--timeout", "30s", f.demo+"/x.sh")
	command.Dir = f.workspace
	if output, _ := command.CombinedOutput(); string(output) != "arrived\n" {
		t.Errorf("want the file of the later mount alone, got %q", output)
	}
}
