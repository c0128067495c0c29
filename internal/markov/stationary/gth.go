package stationary

import (
	"context"
	"slices"
)

// relax applies symmetric Gauss-Seidel sweeps to x. The damping makes them converge on periodic chains.
func (g generator) relax(ctx context.Context, x []scaled, sweepCount int) error {
	exitRate, incoming := make([]scaled, g.stateCount), make([][]edge, g.stateCount)
	for _, e := range g.edges {
		exitRate[e.from], incoming[e.to] = exitRate[e.from].add(e.rate), append(incoming[e.to], e)
	}
	oldWeight, newWeight := newScaled(1, -4), newScaled(15, -4)
	for sweep := range sweepCount {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range x {
			if sweep%2 == 1 {
				i = len(x) - 1 - i
			}
			var inflow scaled
			for _, e := range incoming[i] {
				inflow = inflow.add(x[e.from].mul(e.rate))
			}
			// An entry that is too large by many binary orders would lose only four of them in a damped sweep.
			if balanced := inflow.quo(exitRate[i]); balanced.exponent < x[i].exponent-2 {
				x[i] = balanced
			} else {
				x[i] = x[i].mul(oldWeight).add(balanced.mul(newWeight))
			}
		}
	}
	return nil
}

// eliminate returns a stationary vector by sparse Grassmann-Taksar-Heyman elimination, which never subtracts.
// It returns nil if that takes more than budget operations.
func (g generator) eliminate(ctx context.Context, budget int) ([]scaled, error) {
	rows, sources := make([][]edge, g.stateCount), make([][]int32, g.stateCount)
	for _, e := range g.edges {
		rows[e.from], sources[e.to] = append(rows[e.from], e), append(sources[e.to], e.from)
	}
	var multipliers []edge // x[to] is the sum of x[from] * rate
	var buffer []edge
	eliminated, remaining := make([]bool, g.stateCount), g.stateCount
	// Passes with a growing degree threshold approximate a minimum-degree ordering.
	for maxDegree := 2; remaining > 1; maxDegree += 1 + maxDegree/4 {
		for pivot := range int32(g.stateCount) {
			if eliminated[pivot] || remaining == 1 || len(rows[pivot]) > maxDegree {
				continue
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			var exitRate scaled
			for _, e := range rows[pivot] {
				exitRate = exitRate.add(e.rate)
			}
			for _, source := range sources[pivot] {
				if eliminated[source] {
					continue
				}
				row := rows[source]
				budget -= len(row) + len(rows[pivot])
				if budget < 0 {
					return nil, nil
				}
				index := slices.IndexFunc(row, func(e edge) bool { return e.to == pivot })
				multiplier := edge{source, pivot, row[index].rate.quo(exitRate)}
				multipliers, row = append(multipliers, multiplier), slices.Delete(row, index, index+1)
				buffer = mergeRows(buffer[:0], row, rows[pivot], multiplier, sources)
				rows[source] = append(row[:0], buffer...)
			}
			eliminated[pivot], rows[pivot], sources[pivot] = true, nil, nil
			remaining--
		}
	}
	x := make([]scaled, g.stateCount)
	x[slices.Index(eliminated, false)] = newScaled(1, 0)
	for _, e := range slices.Backward(multipliers) {
		x[e.to] = x[e.to].add(x[e.from].mul(e.rate))
	}
	return x, nil
}

// mergeRows appends row + multiplier.rate * pivotRow to result, without the diagonal, and records fill-in in sources.
// Rows are sorted by column.
func mergeRows(result, row, pivotRow []edge, multiplier edge, sources [][]int32) []edge {
	for _, e := range pivotRow {
		if e.to == multiplier.from {
			continue
		}
		for len(row) > 0 && row[0].to < e.to {
			result, row = append(result, row[0]), row[1:]
		}
		rate := e.rate.mul(multiplier.rate)
		if len(row) > 0 && row[0].to == e.to {
			rate, row = rate.add(row[0].rate), row[1:]
		} else {
			sources[e.to] = append(sources[e.to], multiplier.from)
		}
		result = append(result, edge{multiplier.from, e.to, rate})
	}
	return append(result, row...)
}
