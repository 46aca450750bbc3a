package outline

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps the suite repeatable; -rapid.seed=0 explores.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// parse reads lines such as " button Save 3", whose key is their role and ref.
func parse(rows ...string) (lines []Line) {
	for _, row := range rows {
		l := Line{Depth: len(row) - len(strings.TrimLeft(row, " "))}
		var name string
		_, _ = fmt.Sscan(row, &l.Role, &name, &l.Ref, &l.States)
		if l.Key = fmt.Sprint(l.Role, l.Ref); name != "" {
			l.Name = Quote(name)
		}
		if l.Role == "text" {
			l.Role = ""
		}
		lines = append(lines, l)
	}
	return lines
}

func TestRenderDiff(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []Line
		want          string
	}{
		"nothing": {parse("text a"), parse("text a"), ""},
		"a state": {parse("list", " checkbox a 7"), parse("list", " checkbox a 7 checked"), `~checkbox "a" @7 checked`},
		"a whole item": {
			parse("listitem", " link a 1", "listitem", " link b 2", "listitem", " link c 3"), parse("listitem", " link a 1", "listitem", " link c 3"),
			"-listitem\n- link \"b\" @2",
		},
		"text in a row": {parse("row", " link a 1", " text Open"), parse("row", " link a 1", " text Paid"), " row\n  link \"a\" @1\n~ \"Paid\""},
		"rebuilt":       {parse("link a 1", "link b 2"), parse("link a 3", "link b 4"), "-@1 @2\n+link \"a\" @3\n+link \"b\" @4"},
		"a sort":        {parse("row a", "row b", "row c"), parse("row b", "row c", "row a"), "-row \"a\"\n row \"b\"\n row \"c\"\n+row \"a\""},
		"much is gone":  {parse(slices.Repeat([]string{"text a"}, 30)...), nil, "-\"a\"\n-\"a\"\n-… 28 more lines"},
	} {
		if got, ok := RenderDiff(Diff(c.before, c.after), 1000); got != c.want || !ok {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func anyLines(t *rapid.T, label string, text *rapid.Generator[string]) (lines []Line) {
	depth := -1
	for range rapid.IntRange(0, 60).Draw(t, label) {
		depth = rapid.IntRange(0, min(depth+1, 4)).Draw(t, "depth")
		lines = append(lines, Line{
			Key: fmt.Sprint(rapid.IntRange(0, 30).Draw(t, "key")), Depth: depth, Ref: rapid.IntRange(0, 2).Draw(t, "ref"),
			Role: rapid.SampledFrom([]string{"", "row", "link"}).Draw(t, "role"), Name: Quote(text.Draw(t, "name")), InView: rapid.Bool().Draw(t, "view"),
		})
	}
	return lines
}

func TestDiffHoldsBothSides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[a-f]`)
		before, after := anyLines(t, "before", word), anyLines(t, "after", word)
		var i, j int
		for _, c := range Diff(before, after) {
			if c.Mark != '+' {
				if c.Mark != '~' && before[i].content() != c.content() {
					t.Fatalf("%c%v is not line %d of the first", c.Mark, c.Line, i)
				}
				i++
			}
			if c.Mark != '-' {
				if after[j].content() != c.content() {
					t.Fatalf("%c%v is not line %d of the second", c.Mark, c.Line, j)
				}
				j++
			}
		}
		if i != len(before) || j != len(after) {
			t.Fatalf("the diff has %d of %d and %d of %d lines", i, len(before), j, len(after))
		}
	})
}

func TestRenderAccountsForEveryLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := anyLines(t, "lines", rapid.StringN(0, 300, -1))
		budget := rapid.IntRange(200, 2000).Draw(t, "budget")
		text, count := Render(lines, Window{Budget: budget}), 0
		for row := range strings.Lines(text) {
			gap := 1
			_, _ = fmt.Sscanf(row, "… %d lines", &gap)
			count += gap
		}
		if count != len(lines) || Tokens(text) > budget*5/4 {
			t.Fatalf("%d of %d lines in %d of %d tokens:\n%s", count, len(lines), Tokens(text), budget, text)
		}
	})
}

func TestMatch(t *testing.T) {
	lines := append(parse("page Save", "text Save", "button Save-all 1", "button save 2"), Line{Name: `"Tea | Paid"`}, Line{Name: `"Unpaid"`}, Line{Name: `"Tea: sort"`, Ref: 3})
	for text, want := range map[string][]int{"Save": {3}, "sav": {2, 3}, "paid": {4}, "Tea": {6}, "none": nil} {
		if got := Match(lines, text); !slices.Equal(got, want) {
			t.Errorf("%q matches %v, want %v", text, got, want)
		}
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("a\"\\\n\u2028\x85\xff\U000e0041", 3)
	f.Fuzz(func(t *testing.T, text string, budget int) {
		quoted := Quote(text)
		if !json.Valid([]byte(quoted)) || !utf8.ValidString(quoted) || strings.ContainsAny(quoted, "\n\r\u0085\u2028\u2029") {
			t.Errorf("%q is quoted as %q", text, quoted)
		}
		if cut := Cut(text, budget); !strings.HasPrefix(text, cut) || cut == "" && text != "" {
			t.Errorf("%q is cut to %q", text, cut)
		}
	})
}

func BenchmarkDiff(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		before := make([]Line, n)
		for i := range before {
			before[i] = Line{Key: fmt.Sprint(i), Name: Quote(fmt.Sprint(i))}
		}
		after := slices.Clone(before)
		slices.Reverse(after)
		b.Run(fmt.Sprint("reversed-", n), func(b *testing.B) {
			for b.Loop() {
				Diff(before, after)
			}
		})
	}
}
