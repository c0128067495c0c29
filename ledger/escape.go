package ledger

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// sanitizeLine replaces with a space each whitespace, control, bidirectional-control or noncharacter code point.
func sanitizeLine(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Noncharacter_Code_Point)
	}), " ")
}

// measureWidth returns the number of terminal columns that s occupies.
func measureWidth(s string) (n int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// markdownMarkup matches the start of inline markup in CommonMark or GitHub Flavored Markdown, autolinks included.
var markdownMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#$]|:[A-Za-z0-9/+-]")

// escapeMarkdown escapes text that does not start a line, or that starts with a word.
func escapeMarkdown(s string) string {
	return markdownLinks.Replace(markdownMarkup.ReplaceAllString(s, `\$0`))
}

// markdownLinks disables GitHub's autolinks. GitHub matches e-mail addresses after unescaping, so those need an HTML
// comment.
var markdownLinks = strings.NewReplacer("www.", `www\.`, "@", "@<!-- -->")
