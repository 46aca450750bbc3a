package op

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf infers the schema of T. A type that has none is a programming error.
func schemaOf[T any](withHelp bool) *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err)
	}
	refine(schema, reflect.TypeFor[T](), withHelp)
	return schema
}

// refine adds enums, and removes the type unions that some model APIs reject.
func refine(s *jsonschema.Schema, t reflect.Type, withHelp bool) {
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		refine(s, t.Elem(), withHelp)
	case reflect.Slice:
		refine(s.Items, t.Elem(), withHelp)
	case reflect.Map:
		s.AdditionalProperties = nil
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := s.Properties[name]
			if property == nil {
				continue
			}
			refine(property, field.Type, withHelp)
			if withHelp && property.Description == "" {
				property.Description = field.Tag.Get("help")
			}
			if property.Items != nil {
				property = property.Items
			}
			for _, value := range strings.FieldsFunc(field.Tag.Get("enum"), func(r rune) bool { return r == ',' }) {
				property.Enum = append(property.Enum, value)
			}
		}
	}
}

// validate holds a decoded JSON value against a schema from schemaOf. It stands
// in for a general validator because a model must be able to act on the message:
// that names the argument and what would fit, and never repeats the value, which
// may be a secret. A null counts as absent, since many clients send it for that.
func validate(s *jsonschema.Schema, value any, path string) error {
	if got := typeOf(value); s.Type != "" && got != s.Type && (got != "integer" || s.Type != "number") {
		return fmt.Errorf("%s must be of type %s, not %s", path, s.Type, got)
	}
	switch value := value.(type) {
	case string:
		if len(s.Enum) > 0 && !slices.Contains(s.Enum, any(value)) {
			return fmt.Errorf("%s must be one of %v", path, s.Enum)
		}
	case float64:
		if s.Type == "integer" && math.Abs(value) > 1<<53 { // beyond that, JSON's numbers are not exact
			return fmt.Errorf("%s is out of range", path)
		}
	case []any:
		for i, item := range value {
			if err := validate(s.Items, item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case map[string]any:
		if s.AdditionalProperties != nil {
			return validateFields(s, value, path)
		}
	}
	return nil
}

func validateFields(s *jsonschema.Schema, fields map[string]any, path string) error {
	if path != "" {
		path += "."
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		property := s.Properties[name]
		if property == nil {
			return fmt.Errorf("unknown argument %.60q; the arguments are %s", path+name, strings.Join(s.PropertyOrder, ", "))
		}
		if fields[name] == nil {
			continue
		}
		if err := validate(property, fields[name], path+name); err != nil {
			return err
		}
	}
	for _, name := range s.Required {
		if fields[name] == nil {
			return fmt.Errorf("%s%s is required", path, name)
		}
	}
	return nil
}

func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}
