package op_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"pillion/internal/op"
)

// TestMain makes runs repeatable. Pass -rapid.seed=0 to explore.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// nearly draws a value that mostly fits s, with a stray part now and then.
func nearly(t *rapid.T, s *jsonschema.Schema) any {
	if rapid.IntRange(0, 15).Draw(t, "stray") == 15 {
		return rapid.SampledFrom([]any{"word", 1.0, 0.5, true, []any{}, map[string]any{"odd": 1.0}}).Draw(t, "value")
	}
	switch {
	case len(s.Enum) > 0:
		return rapid.SampledFrom(s.Enum).Draw(t, "choice")
	case s.Type == "string":
		return rapid.String().Draw(t, "string")
	case s.Type == "boolean":
		return rapid.Bool().Draw(t, "boolean")
	case s.Type == "array":
		items := make([]any, rapid.IntRange(0, 3).Draw(t, "length"))
		for i := range items {
			items[i] = nearly(t, s.Items)
		}
		return items
	case s.Type == "object":
		fields := map[string]any{}
		for _, name := range s.PropertyOrder {
			if rapid.IntRange(0, 7).Draw(t, "absent") < 7 {
				fields[name] = nearly(t, s.Properties[name])
			}
		}
		return fields
	}
	return float64(rapid.Int32().Draw(t, "number"))
}

// A client that checks its arguments against the published schema is never surprised.
func TestDispatchAgreesWithAGeneralValidator(t *testing.T) {
	validator, err := click.Input.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		value := nearly(t, click.Input)
		args, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		valid := validator.Validate(value) == nil
		verdicts[valid]++
		if _, err := dispatchClick(string(args)); valid && err != nil || !valid && !op.HasCode(err, op.InvalidArgument) {
			t.Fatalf("%s: valid is %t, but dispatch gave %v", args, valid, err)
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the draws were one-sided: %v", verdicts)
	}
}
