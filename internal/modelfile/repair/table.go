package repair

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A Table collects a file's entries as they were written, in any order. Repeated entries are summed.
// Its memory is proportional to the entry count, not to the state count that a header declares.
type Table struct {
	States int      // must exceed every added index when Resolve is called
	Names  []string // nil, or one per state
	Dense  bool     // the file writes every entry, and those not added are zeros
	Loops  bool     // a state with no entry gets a self-loop, except under Strict
	// HasTypedNames states that each distinct name defines a state, so a misspelled name adds one.
	HasTypedNames bool
	// RateEvidence, if not empty, is the reason why the entries may be rates, and what to change if they are counts.
	RateEvidence string

	addedLoopCount int // the last entries, which are not in the file
	residues       []residue
	entries        pagedArray[entry]
	numbers        numbers
	recent         [1 << recentBits]int32 // by hash, 1 + an index in numbers: most files repeat a few values
	zeroPlaces     int                    // the maximum number of decimal places in a zero
}

const recentBits = 10

type entry struct{ from, to, number, line int32 }

type numbers = pagedArray[rational.Literal]

// pagedArray is a paged array, which grows without copying.
type pagedArray[T any] struct {
	list [][]T
	len  int
}

const pageBits = 14

func (p *pagedArray[T]) at(i int) *T { return &p.list[i>>pageBits][i&(1<<pageBits-1)] }

func (p *pagedArray[T]) push(x T) {
	page := p.len >> pageBits
	if page == len(p.list) {
		p.list = append(p.list, make([]T, 0, min(p.len, 1<<pageBits)))
	}
	p.list[page] = append(p.list[page], x)
	p.len++
}

// A residue is a negative entry that is stored as 0.
type residue struct {
	entryIndex int
	magnitude  rational.Literal
}

var maxResidue = big.NewRat(1, 1e15)

// AddSigned is Add for a result of rational.Scan. A negative entry is an error unless it is a rounding residue.
func (t *Table) AddSigned(from, to int, x rational.Literal, isNegative bool, line int) error {
	if !isNegative {
		return t.Add(from, to, x, line)
	}
	if magnitude := x.Rat(); magnitude.Cmp(maxResidue) > 0 {
		return newNegativeError(magnitude, from == to, "")
	}
	t.residues = append(t.residues, residue{t.entries.len, x})
	return t.appendEntry(from, to, rational.Literal{}, line)
}

func newNegativeError(magnitude *big.Rat, isDiagonal bool, advice string) error {
	if isDiagonal && advice == "" {
		advice = ", as on the diagonal of a generator matrix: " + rateExplanation
	}
	return errs.Invalid("the entry -%s is negative%s", formatDecimal(magnitude), advice)
}

// Add records an entry from the given line of the file.
func (t *Table) Add(from, to int, x rational.Literal, line int) error {
	if x.IsZero() {
		// A float64 printout of 0 is read as its shortest decimal, so its decimal places do not count.
		if places := int(-x.Exp); places < printoutDigits-1 {
			t.zeroPlaces = max(t.zeroPlaces, places)
		}
		if x.Exp = 0; t.Dense && from != to { // the diagonal is stored, so that each row has a line number
			return nil
		}
	}
	return t.appendEntry(from, to, x, line)
}

func (t *Table) appendEntry(from, to int, x rational.Literal, line int) error {
	if t.entries.len == limit.Transitions {
		return sparse.CheckSize(1, limit.Transitions+1)
	}
	slot := &t.recent[x.Hash()>>(64-recentBits)]
	if *slot == 0 || *t.numbers.at(int(*slot - 1)) != x {
		t.numbers.push(x)
		*slot = int32(t.numbers.len)
	}
	t.entries.push(entry{int32(from), int32(to), *slot - 1, int32(min(line, math.MaxInt32))})
	return nil
}

// StateName returns the name of state i, or its index if the states have no names.
func (t *Table) StateName(i int) string {
	if t.Names == nil {
		return strconv.Itoa(i)
	}
	return t.Names[i]
}

// RemoveIndexNames removes the names if each is its state's index.
func (t *Table) RemoveIndexNames() {
	for i, name := range t.Names {
		if name != strconv.Itoa(i) {
			return
		}
	}
	t.Names = nil
}

// Renumber moves each entry of state i to state index[i].
func (t *Table) Renumber(index []int32) {
	for k := range t.entries.len {
		e := t.entries.at(k)
		e.from, e.to = index[e.from], index[e.to]
	}
}

// AtLine prefixes err with the line number, unless that is 0.
func AtLine(line int, err error) error {
	if err == nil || line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}
