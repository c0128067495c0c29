package models

import (
	"math/big"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/kernel"
)

// Riffle returns the Gilbert-Shannon-Reeds shuffle, seen through the deck's number of rising sequences:
// state i has i+1 of them, so a new deck is state 0. From a new deck, all orders with the same number stay equally
// likely. So from state 0 this chain is exactly as far from its stationary distribution as the deck is from uniform.
func Riffle(cards int) (*kernel.Kernel, error) { return Maker{}.Riffle(cards) }

// Riffle is [Riffle] under the context.
func (mk Maker) Riffle(cards int) (*kernel.Kernel, error) {
	ctx, err := mk.scope.Start()
	if err != nil {
		return nil, err
	}
	if cards < 1 {
		return nil, errs.Invalid("cards = %d; must be >= 1", cards)
	}
	if cards > limit.Cards {
		return nil, errs.TooLarge("cards = %d; must be <= the limit Cards = %d", cards, limit.Cards)
	}
	orders := computeEulerianNumbers(cards)
	choose := make([]big.Int, cards+2)
	for k := range choose {
		choose[k].Binomial(int64(cards+1), int64(k))
	}
	// Of the 2^cards ways to undo a shuffle of an order in state j, C(cards+1, 2i-j+1) end in state i.
	fill := func(i int, row *sparse.Row) error {
		for j := max(2*i-cards, 0); j <= min(2*i+1, cards-1); j++ {
			row.Weight(j).Mul(&orders[j], &choose[2*i-j+1])
		}
		return nil
	}
	m, err := sparse.Rows{Len: cards, Cost: 1000 * cards, Fill: fill}.Build(ctx)
	return (*kernel.Kernel)(m), err
}

// computeEulerianNumbers counts the permutations of n cards with 1, 2, ..., n rising sequences.
func computeEulerianNumbers(n int) []big.Int {
	counts := make([]big.Int, n)
	counts[0].SetInt64(1)
	var term big.Int
	for size := 2; size <= n; size++ {
		for k := size - 1; k > 0; k-- {
			counts[k].Mul(&counts[k], term.SetInt64(int64(k+1)))
			counts[k].Add(&counts[k], term.Mul(&counts[k-1], big.NewInt(int64(size-k))))
		}
	}
	return counts
}
