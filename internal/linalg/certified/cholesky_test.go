package certified

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/testutil"
)

// encloseOffCenter returns balls that have the entries of m near an endpoint, with a relative radius of about 2^-accuracy.
func encloseOffCenter(al *BallAlgebra, m [][]*big.Rat, accuracy int64) BallMatrix {
	balls := al.Enclose(testutil.Must(rational.NewMatrix(m, len(m[0]))))
	for _, row := range balls {
		for j, x := range row {
			row[j] = x.Add(x.Scale(-accuracy), al.Prec).AddError(x.Scale(-accuracy))
		}
	}
	return balls
}

func TestFactorizeCholesky_ContainsExactResults(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 1))
		n, al := []int{1, 3, 8, 17}[seed%4], &BallAlgebra{Ctx: t.Context(), Prec: 256}
		root, ridge, accuracy := testutil.Zeros(n, max(1, n-1)), big.NewRat(1, 1<<r.IntN(30)), []int64{150, 400, 200}[seed%3]
		for _, row := range root {
			for j := range row {
				row[j].SetFrac64(r.Int64N(19)-9, 3)
			}
		}
		s := testutil.AddScaled(testutil.Mul(root, testutil.Transpose(root)), ridge, testutil.Identity(n))
		inverse, det := testutil.Inverse(s)
		var lowerBound []*big.Rat
		for i := 0; i < n && seed >= 12; i++ {
			lowerBound = append(lowerBound, ridge)
		}
		requireContains := func(expected *big.Rat, actual ball.Ball) {
			_, isSeparated := actual.Sub(ball.FromRat(expected, 2000), 2000).Sign()
			require.True(t, !isSeparated || actual.IsExact(), "seed %d: %v is not in %v", seed, expected, actual)
			require.Less(t, actual.ErrorBall().Magnitude(), max(actual.Magnitude(), 0)-40, "seed %d", seed)
		}
		balls, identity := encloseOffCenter(al, s, accuracy), encloseOffCenter(al, testutil.Identity(n), accuracy)
		c := al.FactorizeCholesky(balls, lowerBound)
		require.NotNil(t, c)
		eliminated, eliminatedDet := al.Solve(balls, identity)
		requireContains(det, c.Det(al.Prec))
		requireContains(det, eliminatedDet)
		z := c.Whiten(al, identity)
		for _, actual := range []BallMatrix{c.Solve(al, identity), al.Mul(z, z.Transpose()), eliminated} {
			for i, row := range inverse {
				for j, expected := range row {
					requireContains(expected, actual[i][j])
				}
			}
		}
		for i := range n { // the least eigenvalue becomes 0
			s[i][i].Sub(s[i][i], ridge)
		}
		if n > 1 {
			require.Nil(t, al.FactorizeCholesky(encloseOffCenter(al, s, accuracy), nil))
		}
	}
}
