package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skex/internal/testenv"
)

func TestPassableFoldersShowNothingUntilGranted(t *testing.T) {
	base := testenv.Dir(t)
	testenv.Write(t, base, map[string]string{"above/canary": "", "above/work/own": "", "beside/canary": "", "private/t/stand-in": ""})
	above, work, private := filepath.Join(base, "above"), filepath.Join(base, "above/work"), filepath.Join(base, "private")
	for link, target := range map[string]string{"up": above, "out": filepath.Join(base, "beside")} {
		if err := os.Symlink(target, filepath.Join(work, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, mode := range []Mode{Namespaces, Landlock} {
		list := func(folder string, read ...string) string {
			var stdout bytes.Buffer
			spec := &Spec{Args: []string{"/bin/sh", "-c", `echo "$0"/*`, folder}, Dir: work, Mode: mode, Access: Access{
				Read: append(read, work), Private: []string{private}, TempDir: filepath.Join(private, "t"), Passable: []string{work},
			}}
			if _, err := Run(t.Context(), spec, nil, &stdout, os.Stderr); err != nil {
				t.Fatal(err)
			}
			return stdout.String()
		}
		for folder, standIns := range map[string]int{above: 1, "..": 1, work + "/..": 1, work + "/out": 0, work + "/out/../beside": 0} {
			if got := list(folder); strings.Contains(got, "canary") || strings.Count(got, "stand-in") != standIns {
				t.Errorf("%s, %s lists %q", mode, folder, got)
			}
			if got := list(folder, base); !strings.Contains(got, "canary") {
				t.Errorf("%s, %s when granted lists %q", mode, folder, got)
			}
		}
		if got := list(work + "/up"); strings.Contains(got, "canary") {
			t.Errorf("%s, a link upwards lists %q", mode, got)
		}
	}
}
