package modelfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
)

// A jsonReader is the state shared by the readers of all JSON layouts.
type jsonReader struct {
	*jsonDecoder
	*Contents
}

// ReadJSON reads an array of rows, nested objects, or the library's sparse form.
func ReadJSON(ctx context.Context, text io.Reader) (*Contents, error) {
	all, err := readAll(text)
	if err != nil {
		return nil, err
	}
	r := jsonReader{newJSONDecoder(ctx, all), new(Contents)}
	if r.PeekKind() == '{' {
		err = r.readTopLevelObject()
	} else {
		err = r.readRows()
	}
	if err != nil {
		return nil, err
	}
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, r.locateError(errs.Invalid("more follows the kernel: the file must hold one JSON value"))
	}
	return r.Contents, nil
}

// readTopLevelObject selects the layout by the member "format", which may come anywhere in the object.
func (r jsonReader) readTopLevelObject() error {
	format, version, err := findSignature(newJSONDecoder(r.ctx, r.text))
	if err != nil {
		return err
	}
	if format != Signature {
		return r.readNestedObjects()
	}
	if err := CheckVersion(version); err != nil {
		return err
	}
	sparse := sparseJSONReader{jsonReader: r}
	if err := r.readObject("the kernel", sparse.readMember); err != nil {
		return r.locateError(err)
	}
	return sparse.checkSizes()
}

// findSignature returns the members "format" and "version" of the top-level object, or "" for an absent one.
func findSignature(d *jsonDecoder) (format, version string, err error) {
	errFound := errors.New("both members found")
	err = d.readObject("the kernel", func(key string) (err error) {
		switch key {
		case "format":
			format, err = d.readLiteral()
		case "version":
			version, err = d.readLiteral()
		default:
			err = d.SkipValue()
		}
		if err == nil && format != "" && version != "" {
			return errFound
		}
		return cmp.Or(err, d.ctx.Err())
	})
	if err != nil && !errors.Is(err, errFound) {
		return "", "", d.locateError(err)
	}
	return format, version, nil
}

func (r jsonReader) readRows() error {
	r.Dense = true
	rowCount, err := r.readArray("the kernel", r.readRow)
	if errors.Is(err, io.EOF) {
		return newEmptyError()
	}
	if err == nil && rowCount != r.States {
		err = errs.Invalid("%d rows of %d entries: the array is not square", rowCount, r.States)
	}
	if err != nil {
		return r.locateError(err)
	}
	return nil
}

func (r jsonReader) readRow(from int) error {
	if r.PeekKind() == '{' {
		return errs.Invalid("a row is an object, as in a list of records or of matrices; must be an array: %s", jsonLayoutAdvice)
	}
	entryCount, err := r.readArray("a row", func(to int) error { return r.readEntry(from, to) })
	if from == 0 {
		r.States = entryCount
	}
	if err = cmp.Or(err, sparse.CheckSize(float64(r.States), 0)); err != nil {
		return err
	}
	if entryCount != r.States || from == r.States {
		return errs.Invalid("row %d has %d entries, and row 0 has %d: the array is not square", from, entryCount, r.States)
	}
	return nil
}

// readEntry reads the next value as the probability of one transition.
func (r jsonReader) readEntry(from, to int) error {
	if kind := r.PeekKind(); kind == '[' || kind == '{' {
		return errs.Invalid("an entry is an array or an object, as in a list of matrices: save each matrix in its own file")
	}
	literal, err := r.readLiteral()
	if err != nil {
		return err
	}
	x, isNegative, err := rational.Scan(literal)
	if err != nil {
		return err
	}
	return r.AddSigned(from, to, x, isNegative, r.lineNumber())
}

type sparseJSONReader struct {
	jsonReader
	maxState     int // the highest index in a transition or a label
	maxStateLine int
}

func (r *sparseJSONReader) readMember(key string) (err error) {
	switch key {
	case "format", "version": // already checked
		err = r.SkipValue()
	case "states":
		var count string
		if count, err = r.readLiteral(); err == nil {
			r.States, _, err = parseSizes(count, "0")
		}
	case "names":
		r.Names, err = readList(r.jsonDecoder, `"names"`, func() (string, error) { return r.readString("a name") })
	case "transitions":
		_, err = r.readArray(`"transitions"`, r.readTransition)
	case "labels":
		r.Labels, err = readNamedLists(r.jsonDecoder, `"labels"`, "a label", r.readState)
	case "rewards":
		r.Rewards, err = readNamedLists(r.jsonDecoder, `"rewards"`, "a reward structure", r.readReward)
	default:
		err = errs.Invalid("the key %.40q is not part of the format", key)
	}
	return err
}

func readList[T any](d *jsonDecoder, subject string, readElement func() (T, error)) ([]T, error) {
	list := []T{}
	_, err := d.readArray(subject, func(int) error {
		element, err := readElement()
		list = append(list, element)
		return err
	})
	return list, err
}

func readNamedLists[T any](d *jsonDecoder, subject, listSubject string, readElement func() (T, error)) (map[string][]T, error) {
	lists := map[string][]T{}
	err := d.readObject(subject, func(name string) (err error) {
		lists[name], err = readList(d, listSubject, readElement)
		return err
	})
	return lists, err
}

// readState reads an index. checkSizes checks its range, because the state count may come later.
func (r *sparseJSONReader) readState() (int, error) {
	literal, err := r.readLiteral()
	if err != nil {
		return 0, err
	}
	i, err := parseUnboundedState(literal)
	if i > r.maxState {
		r.maxState, r.maxStateLine = i, r.lineNumber()
	}
	return i, err
}

func (r *sparseJSONReader) readTransition(int) error {
	var states [2]int
	elementCount, err := r.readArray("a transition", func(index int) (err error) {
		switch index {
		case 0, 1:
			states[index], err = r.readState()
			return err
		case 2:
			return r.readEntry(states[0], states[1])
		}
		return r.SkipValue()
	})
	if err == nil && elementCount != 3 {
		return errs.Invalid("a transition has %d elements; must have two states and a probability", elementCount)
	}
	return err
}

func (r *sparseJSONReader) readReward() (*big.Rat, error) {
	literal, err := r.readLiteral()
	if err = cmp.Or(err, r.ctx.Err()); err != nil {
		return nil, err
	}
	return rational.Parse(literal)
}

func (r *sparseJSONReader) checkSizes() error {
	if r.maxState >= r.States && r.States > 0 {
		return repair.AtLine(r.maxStateLine, errs.Invalid("there is no state %d: the states are 0 to %d", r.maxState, r.States-1))
	}
	if r.Names != nil && len(r.Names) != r.States {
		return errs.Invalid("%d names for %d states", len(r.Names), r.States)
	}
	r.Labels = sortLabels(r.Labels)
	return CheckAnnotations(r.States, r.Labels, r.Rewards)
}

// WriteJSON writes the library's sparse form. Every probability and reward is a string, so that no reader rounds it.
func WriteJSON(w *Writer, m *sparse.CSR, labels map[string][]int, rewards map[string][]*big.Rat) {
	w.Text("{\n  \"format\": \"" + Signature + "\",\n  \"version\": ").Int(Version).Text(",\n  \"states\": ").Int(m.Len())
	if m.Names() != nil {
		w.Text(",\n  \"names\": [")
		for i := 0; i < m.Len() && w.err == nil; i++ {
			w.writeSeparator(i, ", ").writeJSONString(m.Names()[i])
		}
		w.Text("]")
	}
	w.Text(",\n  \"transitions\": [")
	for from, e := range w.Edges(m) {
		w.writeSeparator(e, ",").Text("\n    [").Int(from).Text(", ").Int(m.Target(e)).Text(`, "`).Entry(m, from, e).Text(`"]`)
	}
	w.Text("\n  ]")
	writeLists(w, "labels", labels, func(i int) { w.Int(i) })
	writeLists(w, "rewards", rewards, func(q *big.Rat) { w.Text(`"`).Rat(q).Text(`"`) })
	w.Text("\n}\n")
}

func writeLists[T any](w *Writer, key string, lists map[string][]T, write func(T)) {
	if len(lists) == 0 {
		return
	}
	w.Text(",\n  \"" + key + "\": {")
	for k, name := range slices.Sorted(maps.Keys(lists)) {
		w.writeSeparator(k, ",").Text("\n    ").writeJSONString(name).Text(": [")
		for i := 0; i < len(lists[name]) && w.err == nil; i++ {
			w.writeSeparator(i, ", ")
			write(lists[name][i])
		}
		w.Text("]")
	}
	w.Text("\n  }")
}

func (w *Writer) writeJSONString(s string) *Writer {
	if !utf8.ValidString(s) && w.err == nil {
		w.err = errs.Invalid("the name %.80q is not UTF-8, so JSON cannot hold it", s)
	}
	quoted, _ := json.Marshal(s) // a string always encodes
	return w.Text(string(quoted))
}
