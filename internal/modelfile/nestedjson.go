package modelfile

import (
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

const jsonLayoutAdvice = `save one matrix as an array of rows, such as [[0.5, 0.5], ["1/3", "2/3"]], or as {"from": {"to": 0.5}}`

// readNestedObjects reads {"from": {"to": p}}. The sources come first, in the file's order, and then the other states.
func (r jsonReader) readNestedObjects() error {
	indexByName := map[string]int{}
	var names []string
	var order []int // of the states, by index in names
	internState := func(name string) (int, error) {
		i, known := indexByName[name]
		if !known {
			i, indexByName[name], names = len(names), len(names), append(names, name)
		}
		return i, sparse.CheckSize(float64(len(names)), 0)
	}
	err := r.readObject("the kernel", func(source string) error {
		if r.PeekKind() != '{' {
			return errs.Invalid(`an object without "format": %q must hold objects, and %.40q is not one, as in a set of matrices: %s`,
				Signature, source, jsonLayoutAdvice)
		}
		from, err := internState(source)
		if err != nil {
			return err
		}
		order = append(order, from)
		return r.readObject("a row", func(target string) error {
			to, err := internState(target)
			if err != nil {
				return err
			}
			return r.readEntry(from, to)
		})
	})
	if err != nil {
		return r.locateError(err)
	}
	newIndex := slices.Repeat([]int32{-1}, len(names))
	appendState := func(i int) {
		if newIndex[i] < 0 {
			newIndex[i], r.Names, r.States = int32(r.States), append(r.Names, names[i]), r.States+1
		}
	}
	for _, i := range order {
		appendState(i)
	}
	for i := range names {
		appendState(i)
	}
	r.HasTypedNames = true
	r.RemoveIndexNames()
	r.Renumber(newIndex)
	return nil
}
