package gaussian_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/posterior"
)

func TestNewDistribution_ConvertsToAndFromPosterior(t *testing.T) {
	cov, dependentRow, err := gaussian.NewCovariance(t.Context(), "cov", exactmc.Mat("1 1; 1 1"), 2)
	require.NoError(t, err)
	require.Equal(t, 1, dependentRow)
	prior := gaussian.NewState(testutil.Must(rational.NewVector(exactmc.Vec("0 0"))), cov)
	p := (*posterior.Posterior)(testutil.Must(gaussian.NewDistribution(&gaussian.Algebra{Ctx: t.Context()}, task.Scope{}, prior)))

	p = testutil.Must(p.Update(posterior.Sensor{Forward: exactmc.Mat("1 0"), NoiseVar: exactmc.Vec("1")}, exactmc.Vec("3")))
	_, actual, err := (*gaussian.Distribution)(p).Start()
	require.NoError(t, err)
	require.NoError(t, exactmc.EqualVec(exactmc.Vec("3/2 3/2"), testutil.Must(actual.Mean.Rats(t.Context()))))
	require.NoError(t, exactmc.EqualMat(exactmc.Mat("1/2 1/2; 1/2 1/2"), testutil.Must(actual.Cov.RatRows(t.Context()))))
}
