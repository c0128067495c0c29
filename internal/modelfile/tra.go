package modelfile

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// undeclaredCount is the declared transition count of a Storm file, whose header has no counts.
const undeclaredCount = -1

type traReader struct {
	*lineScanner
	*Contents
	declaredCount int   // transitions
	hasSignature  bool  // the file has Signature
	from          int   // the source of the last line
	targets       []int // of the consecutive lines with that source
	hasAction     bool  // one of those names an action
}

// ReadTra reads a transition file of PRISM, Storm or MRMC.
func ReadTra(text io.Reader) (*Contents, error) {
	r := traReader{lineScanner: newLineScanner(text), Contents: new(Contents)}
	r.Split, r.sources = map[[2]int]int{}, map[modelPart]string{}
	r.Labels = map[string][]int{InitLabel: {0}}
	r.RateEvidence = `the file does not state its model type: if the entries are counts or weights, ` +
		`add the first line "# Transitions (DTMC)" and pass the Counts option`
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	// Without a declared transition count, a state with no line may be the result of truncation.
	r.Loops = r.declaredCount != undeclaredCount
	found := 0
	for r.scanContentLine("#") {
		if first, rest := cutField(r.Text); first == "-" {
			if err := r.parseInitialState(rest); err != nil {
				return nil, r.errorAtLine(err)
			}
			continue
		}
		if found++; found-1 == r.declaredCount {
			return nil, r.errorAtLine(checkCount("transitions", r.declaredCount, found))
		}
		if err := r.parseTransition(); err != nil {
			return nil, r.errorAtLine(err)
		}
	}
	r.recordSplits()
	if r.initialStates != nil {
		r.Labels[InitLabel] = r.initialStates
		r.initialStates = sortLabels(r.Labels)[InitLabel]
	}
	if r.declaredCount == undeclaredCount {
		r.declaredCount = found
	}
	return r.Contents, r.errorAtEnd(checkCount("transitions", r.declaredCount, found))
}

func (r *traReader) readHeader() error {
	for r.scanLine() {
		comment, isComment := strings.CutPrefix(r.Text, "#")
		switch {
		case isComment:
			if err := r.parseComment(strings.TrimSpace(comment)); err != nil {
				return r.errorAtLine(err)
			}
		case r.Text != "":
			if err := r.parseHeader(); err != nil {
				return r.errorAtEnd(err)
			}
			if r.Names != nil && len(r.Names) != r.States {
				return r.newInvalidError("%d names for %d states", len(r.Names), r.States)
			}
			return nil
		}
	}
	return r.errorAtEnd(newEmptyError())
}

// parseComment parses a comment above the header: the model type, the format version or a state name.
func (r *traReader) parseComment(text string) error {
	if kind, ok := strings.CutPrefix(text, "Transitions ("); ok {
		r.RateEvidence = ""
		return rejectModelType(strings.TrimSuffix(kind, ")"))
	}
	if version, ok := strings.CutPrefix(text, Signature+" "); ok {
		r.hasSignature = true
		return CheckVersion(version)
	}
	if rest, ok := strings.CutPrefix(text, "state "); ok && r.hasSignature {
		index, quoted := cutField(rest)
		name, err := strconv.Unquote(quoted)
		if err != nil || index != strconv.Itoa(len(r.Names)) {
			return errs.Invalid("%.60q should be state %d and its name in quotes", text, len(r.Names))
		}
		r.Names = append(r.Names, strings.Clone(name))
	}
	return nil
}

func (r *traReader) parseHeader() (err error) {
	words := strings.Fields(r.Text)
	_, numeric := parseUnsigned(words[0])
	_, lastNumeric := parseUnsigned(words[len(words)-1])
	switch {
	case strings.EqualFold(r.Text, "dtmc"):
		r.declaredCount, r.RateEvidence = undeclaredCount, ""
	case rejectModelType(r.Text) != nil:
		err = rejectModelType(r.Text)
	case len(words) == 2 && strings.EqualFold(words[0], "STATES"):
		r.scanContentLine("#")
		key, count := cutField(r.Text)
		if !strings.EqualFold(key, "TRANSITIONS") {
			return errs.Invalid("the file is truncated, or lacks the line TRANSITIONS after STATES")
		}
		r.First = 1
		r.States, r.declaredCount, err = parseSizes(words[1], count)
	case len(words) == 2 && numeric:
		r.States, r.declaredCount, err = parseSizes(words[0], words[1])
	case len(words) == 3 && numeric && (words[0] == "0" || !lastNumeric || words[2] == "1" && r.Text != "1 1 1"):
		err = errs.Invalid("%.40q is not a header but a transition: the file lacks Storm's first line, the word dtmc, "+
			"or PRISM's counts of states and transitions", r.Text)
	case (len(words) == 3 || len(words) == 4) && numeric && lastNumeric && words[0] != "0":
		err = errs.Invalid("a header of %d numbers marks a decision process (MDP, POMDP or game), which is not a kernel", len(words))
	default:
		err = errs.Invalid("%.40q is not a header: expected the counts of states and transitions, or the word dtmc", r.Text)
	}
	return err
}

// parseInitialState parses the rest of PRISM's line "- state -", which the header does not count as a transition.
func (r *traReader) parseInitialState(rest string) error {
	index, rest := cutField(rest)
	if rest != "-" {
		return errs.Invalid(`%.40q is not an initial state, as in "- 0 -"`, r.Text)
	}
	i, err := r.parseIndex(index)
	r.initialStates = append(r.initialStates, i)
	return err
}

func (r *traReader) parseTransition() error {
	fromText, rest := cutField(r.Text)
	toText, rest := cutField(rest)
	value, action := cutField(rest)
	if value == "" && !strings.Contains(toText, ":") {
		return errs.Invalid("%.40q is truncated: expected two states and a probability", r.Text)
	}
	from, err := r.parseIndex(fromText)
	if err != nil {
		return err
	}
	to, err := r.parseIndex(toText)
	if err != nil && strings.Contains(toText, ":") {
		return errs.Invalid("%.40q is in PRISM's form of one row a line: export the model without the option rows", r.Text)
	} else if err != nil {
		return err
	}
	if err := r.addProbability(from, to, value, r.Number); err != nil {
		return err
	}
	if action != "" && strings.IndexByte("0123456789.+-*/", action[0]) >= 0 {
		return errs.Invalid("%.40q has more than two states, a probability and an action's name, as in a decision process (MDP)", r.Text)
	}
	if from != r.from {
		r.recordSplits()
	}
	r.from, r.targets, r.hasAction = from, append(r.targets, to), r.hasAction || action != ""
	return nil
}

// recordSplits records in Split the repeated targets of the last source state.
func (r *traReader) recordSplits() {
	if r.hasAction {
		slices.Sort(r.targets)
		for k := 1; k < len(r.targets); k++ {
			if transition := [2]int{r.from, r.targets[k]}; transition[1] == r.targets[k-1] {
				r.Split[transition] = max(r.Split[transition], 1) + 1
			}
		}
	}
	r.targets, r.hasAction = r.targets[:0], false
}

func (r *traReader) parseIndex(word string) (int, error) {
	if r.declaredCount != undeclaredCount {
		return parseState(word, r.First, r.States)
	}
	i, err := parseUnboundedState(word)
	r.States = max(r.States, i+1)
	return i, err
}

// WriteAnnotatedTra writes a transition file with the version and the names in comments, which PRISM 4.10.1 rejects.
func WriteAnnotatedTra(w *Writer, m *sparse.CSR) {
	w.Format("# Transitions (DTMC)\n# %s %d\n", Signature, Version)
	for i := 0; i < len(m.Names()) && w.err == nil; i++ {
		w.Format("# state %d %q\n", i, m.Names()[i])
	}
	WriteTra(w, m)
}

// WriteTra writes the transition file that PRISM imports.
func WriteTra(w *Writer, m *sparse.CSR) {
	w.Format("%d %d\n", m.Len(), len(m.Graph().To))
	for from, e := range w.Edges(m) {
		w.Int(from).Text(" ").Int(m.Target(e)).Text(" ").Entry(m, from, e).Text("\n")
	}
}
