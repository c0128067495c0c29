package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

func TestTVBound_ContinuousDistributions(t *testing.T) {
	model := testutil.Must(posterior.NewBeta(exactmc.Q("2"), exactmc.Q("1")))
	l, err := ledger.New(ledger.Computation{F: posterior.AtMost(exactmc.Q("1/2")), Target: posterior.Beta{}, Model: &model})
	require.NoError(t, err)
	bound, known := l.TVBound(ledger.Model)
	require.True(t, known)
	assert.InDelta(t, 0.5, testutil.Must(bound.Float64()), 1e-14)
}
