package posterior

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/special"
)

func TestConfirmRounding_RejectsDisagreement(t *testing.T) {
	_, err := confirmRounding("EvaluatePhi", realFromInt(1), 53, func(special.Approximator) *big.Float { return big.NewFloat(1 + 0x1p-52) })
	assert.ErrorIs(t, err, exactmc.ErrUndecided)
}
