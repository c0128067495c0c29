package chain

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// Given that it reaches n, a walk that steps up with probability 1/3 takes 3 (n coth(n a) - coth(a)) steps from state 1,
// where a = log(2)/2 (Stern, 1975). That is 3 (n - 3) + 6 n / (2^n - 1). The hitting probabilities go down to 2^-n.
func TestEncloseMeanTime_ConditionalOnLongLine(t *testing.T) {
	const n = 5000
	entries := []kernel.Entry{{From: 0, To: 0, P: newRat(1)}, {From: n, To: n, P: newRat(1)}}
	for i := 1; i < n; i++ {
		entries = append(entries, kernel.Entry{From: i, To: i + 1, P: big.NewRat(1, 3)},
			kernel.Entry{From: i, To: i - 1, P: big.NewRat(2, 3)})
	}
	hitting := testutil.Must(New(testutil.Must(kernel.NewSparse(n+1, entries))).Hit(n))
	expected := new(big.Rat).Quo(newRat(6*n), new(big.Rat).Sub(newPowerOfTwo(n), newRat(1)))
	requireSameResult(t, expected.Add(expected, newRat(3*(n-3))), nil)(testutil.Must(hitting.ConditionOnHit()).EncloseMeanTime(1))
}

func TestEncloseLimit_ManySmallClasses(t *testing.T) {
	const classCount = 1000
	var entries []kernel.Entry
	start := make([]*big.Rat, 2*classCount)
	for i := range classCount { // state i is paired with state classCount + i, which is i + 1 times less probable
		entries = append(entries, kernel.Entry{From: classCount + i, To: i, P: newRat(1)},
			kernel.Entry{From: i, To: classCount + i, P: big.NewRat(1, int64(i+1))},
			kernel.Entry{From: i, To: i, P: big.NewRat(int64(i), int64(i+1))})
		start[i], start[classCount+i] = big.NewRat(1, classCount), new(big.Rat)
	}
	limit := testutil.Must(New(testutil.Must(kernel.NewSparse(2*classCount, entries))).EncloseLimit(start))
	for i := range classCount {
		requireSameResult(t, big.NewRat(1, classCount*int64(i+2)), nil)(limit[classCount+i], nil)
	}
}

func TestEncloseStationary_EntryPrintsItsState(t *testing.T) {
	pi := testutil.Must(chainFromText("0 1 0; 0 1/2 1/2; 0 1/3 2/3").EncloseStationary())
	require.Contains(t, pi[2].String(), "pi[2]")
}
