package emcee

import (
	"bytes"
	_ "embed"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/exactmc/exactmc/chain/chaintest"
)

//go:embed advance.py
var script string

// drawEnsemble returns four independent walkers from a standard normal target in two dimensions.
func drawEnsemble(r *rand.Rand) []float64 {
	x := make([]float64, 8)
	for i := range x {
		x[i] = r.NormFloat64()
	}
	return x
}

func TestCheckEndPoints_StretchMove(t *testing.T) {
	python := os.Getenv("PEER_PYTHON")
	if python == "" {
		t.Skip("PEER_PYTHON is not set")
	}
	t.Chdir(t.TempDir())
	var starts bytes.Buffer
	err := chaintest.WriteStartPoints(&starts, drawEnsemble, 10_000)
	if err := errors.Join(err, os.WriteFile("start.csv", starts.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	for variant, expected := range map[string]error{"correct": nil, "faulty": chaintest.ErrFault} {
		if output, err := exec.CommandContext(t.Context(), python, "-c", script, variant).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		for _, path := range []string{"pandas.csv", "pandas-unnamed.csv", "pandas-float32.csv", "numpy.csv"} {
			var summary chaintest.Summary
			err := chaintest.CheckEndPoints("start.csv", path, chaintest.Summarize(&summary))
			t.Logf("%s, %s: error = %v; %v", variant, path, err, summary)
			if !errors.Is(err, expected) {
				t.Errorf("error = %v; expected %v", err, expected)
			}
		}
	}
}
