package sequential

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/posterior"
)

func makeReal(x float64) exactmc.Real { return exactmc.FromRat(new(big.Rat).SetFloat64(x)) }

func TestComputeNormalProbabilities_MatchPhi(t *testing.T) {
	for i, p := range computeNormalProbabilities() {
		expected := posterior.Phi(makeReal(-maxSigmas))
		if i > 0 && i < normalCellCount-1 {
			expected = posterior.Phi(makeReal(computeCellEdge(i + 1))).Sub(posterior.Phi(makeReal(computeCellEdge(i))))
		}
		require.InEpsilon(t, testutil.Must(expected.Float64()), p, 0x1p-44)
	}
}
