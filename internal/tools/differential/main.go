// Differential compares the library's bounds with Arb's, and its exact answers with FLINT's, on seeded random inputs.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/big"
	"math/rand"
	"slices"

	"github.com/exactmc/exactmc/internal/tools/flint"
	"github.com/exactmc/exactmc/internal/tools/workload"
)

//go:embed peer.py
var script string

// A claim is something that the library says, for the peer to check.
type claim struct {
	Of     *expression   `json:"of,omitempty"`
	Lo     *dyadic       `json:"lo,omitempty"`
	Hi     *dyadic       `json:"hi,omitempty"`
	Bits   uint          `json:"bits,omitempty"`
	Solved *exactAnswers `json:"solved,omitempty"`
}

// A problem is a chain, and what is asked about it.
type problem struct {
	Chain  workload.Chain `json:"chain"`
	F      []*big.Rat     `json:"f"`
	Start  []*big.Rat     `json:"start"`
	Target []int          `json:"target"`
}

type tester struct {
	*rand.Rand
	peer         *flint.Peer[claim, string]
	verdicts     map[string]int
	failureCount int
	verbose      bool
}

// compareWithPeer counts the peer's verdict, and shows the claim unless that is a good one.
func (a *tester) compareWithPeer(kind string, c claim, describe func() string) {
	verdict, err := a.peer.Ask(c)
	if err != nil {
		log.Fatalf("%v, on %s", err, describe())
	}
	a.count(kind, verdict)
	switch verdict {
	case "inside", "on an end, as far as Arb can tell", "equal":
	case "beyond Arb":
		a.logVerbose("%s: %s: %s", kind, verdict, describe())
	default:
		a.fail("%s: %s: %s", kind, verdict, describe())
	}
}

func (a *tester) count(kind, verdict string) { a.verdicts[kind+": "+verdict]++ }

func (a *tester) logVerbose(format string, args ...any) {
	if a.verbose {
		log.Printf(format, args...)
	}
}

func (a *tester) fail(format string, args ...any) {
	a.failureCount++
	log.Printf(format, args...)
}

func choose[T any](r *rand.Rand, choices ...T) T { return choices[r.Intn(len(choices))] }

func main() {
	numbers := flag.Int("numbers", 120_000, "how many random expressions to enclose")
	bivariates := flag.Int("bivariates", 500, "how many values of the bivariate normal CDF to enclose")
	runs := flag.Int("runs", 2000, "how many chains to ask for bounds on runs, distances and gaps")
	chains := flag.Int("chains", 2000, "how many chains to solve exactly")
	seed := flag.Int64("seed", 1, "the seed of the inputs")
	verbose := flag.Bool("v", false, "show the inputs that were rejected, or that Arb could not decide")
	flag.Parse()
	peer, err := flint.Start[claim, string](script)
	if err != nil {
		log.Fatal(err)
	}
	a := &tester{Rand: rand.New(rand.NewSource(*seed)), peer: peer, verdicts: make(map[string]int), verbose: *verbose}
	for range *numbers {
		a.checkNumber()
	}
	for range *bivariates {
		a.checkBivariate()
	}
	for range *runs {
		a.checkRun()
	}
	for range *chains {
		a.checkChain()
	}
	for _, verdict := range slices.Sorted(maps.Keys(a.verdicts)) {
		fmt.Printf("%8d  %s\n", a.verdicts[verdict], verdict)
	}
	if err := peer.Close(); err != nil || a.failureCount > 0 {
		log.Fatalf("%d claims failed; the peer ended with %v", a.failureCount, err)
	}
}
