package workload

import (
	"math/big"
	"math/bits"
)

// findHermanTokens returns the set of processes that hold a token in Herman's ring: those whose bit equals their left neighbor's.
func findHermanTokens(processCount, state int) int {
	rotated := state<<1 | state>>(processCount-1)
	return ^(state ^ rotated) & (1<<processCount - 1)
}

// Herman is the self-stabilizing token ring of Herman (1990), with one bit for each of an odd number of processes. In each step
// a process with a token draws a fair bit, and any other copies its left neighbor's. The stable states have one token.
func Herman(processCount int) (c Chain, stableStates []int) {
	one := big.NewInt(1)
	c = make(Chain, 1<<processCount)
	for state := range c {
		tokens := findHermanTokens(processCount, state)
		tokenCount := bits.OnesCount(uint(tokens))
		if tokenCount == 1 {
			stableStates = append(stableStates, state)
		}
		copied := ^state &^ tokens & (len(c) - 1)
		c[state] = make([]Transition, 1<<tokenCount)
		for i, drawn := 0, 0; i < len(c[state]); i, drawn = i+1, (drawn-tokens)&tokens {
			c[state][i] = Transition{To: copied | drawn, Weight: one}
		}
	}
	return c, stableStates
}
