package modelfile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// cutField splits s, which has no leading space, into its first field and the text after the following spaces.
func cutField(s string) (word, rest string) {
	end := 0
	for end < len(s) && s[end] != ' ' && s[end] != '\t' {
		end++
	}
	next := end
	for next < len(s) && (s[next] == ' ' || s[next] == '\t') {
		next++
	}
	return s[:end], s[next:]
}

// cutQuoted cuts a string in double quotes from the start of s, and the spaces after it.
func cutQuoted(s string) (text, rest string, ok bool) {
	quoted, err := strconv.QuotedPrefix(s)
	if err != nil || s[0] != '"' {
		return "", s, false
	}
	text, _ = strconv.Unquote(quoted)
	return strings.Clone(text), strings.TrimSpace(s[len(quoted):]), true
}

// parseUnsigned parses an unsigned decimal integer. A value above 10^17 saturates to some value above 10^17.
func parseUnsigned(word string) (n int64, ok bool) {
	for i := range len(word) {
		digit := word[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = 10*min(n, 1e17) + int64(digit)
	}
	return n, word != ""
}

// parseState parses a state index in [first, first+n), and returns it zero-based.
func parseState(word string, first, n int) (int, error) {
	i, ok := parseUnsigned(word)
	if !ok {
		return 0, errs.Invalid("%.40q is not the number of a state", word)
	}
	if i -= int64(first); i < 0 || i >= int64(n) {
		return 0, errs.Invalid("there is no state %.40s: the states are %d to %d", word, first, first+n-1)
	}
	return int(i), nil
}

// parseUnboundedState is parseState for a zero-based file whose state count is unknown.
func parseUnboundedState(word string) (int, error) {
	if i, ok := parseUnsigned(word); ok && i >= limit.States {
		return 0, sparse.CheckSize(float64(i+1), 0)
	}
	return parseState(word, 0, limit.States)
}

// parseSizes parses a header's counts of states and of transitions, and checks them against the limits.
func parseSizes(states, transitions string) (n, m int, err error) {
	a, statesOK := parseUnsigned(states)
	b, transitionsOK := parseUnsigned(transitions)
	switch {
	case !statesOK:
		return 0, 0, errs.Invalid("%.40q is not a count of states", states)
	case !transitionsOK:
		return 0, 0, errs.Invalid("%.40q is not a count of entries", transitions)
	case a == 0:
		return 0, 0, errs.Invalid("the file has no states")
	}
	return int(a), int(b), sparse.CheckSize(float64(a), float64(b))
}

// checkCount returns an error unless actualCount equals declaredCount.
func checkCount(what string, declaredCount, actualCount int) error {
	switch {
	case actualCount < declaredCount:
		return errs.Invalid("the file is truncated: its header declares %d %s, and it has %d", declaredCount, what, actualCount)
	case actualCount > declaredCount:
		return errs.Invalid("the file has more than the %d %s that its header declares", declaredCount, what)
	}
	return nil
}

// rejectModelType rejects a model type by its name, such as "mdp". It returns nil for a word that names none.
func rejectModelType(word string) error {
	kind, known := map[string]string{
		"mdp":              "a Markov decision process (MDP)",
		"pomdp":            "a partially observable decision process (POMDP)",
		"ctmc":             "a continuous-time chain (CTMC)",
		"ma":               "a Markov automaton (MA)",
		"markov automaton": "a Markov automaton (MA)",
		"smg":              "a stochastic game (SMG)",
		"lts":              "a labelled transition system (LTS)",
		"imdp":             "an interval decision process (IMDP)",
		"idtmc":            "an interval model",
		"interval":         "an interval model",
		"parametric":       "a parametric model",
	}[strings.ToLower(word)]
	if !known {
		return nil
	}
	return errs.Invalid("the file holds %s, and only a discrete-time Markov chain with numeric entries is a kernel", kind)
}

// addProbability adds an entry of a model checker's file, where an interval or a formula marks another model type.
func (c *Contents) addProbability(from, to int, text string, line int) error {
	x, isNegative, err := rational.Scan(text)
	switch {
	case err == nil:
		err = c.AddSigned(from, to, x, isNegative, line)
	case !errors.Is(err, errs.ErrInvalid):
	case strings.HasPrefix(text, "["):
		err = rejectModelType("interval")
	case isFormula(text):
		err = errs.Invalid("%.40q is not a number, and a parametric model is not a kernel", text)
	}
	return err
}

func isFormula(text string) bool {
	return strings.ContainsFunc(strings.ToLower(text), func(r rune) bool {
		return 'a' <= r && r <= 'z' && r != 'e' || r == '(' || r == '*'
	})
}
