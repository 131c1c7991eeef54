package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// keyChecker stops at the first key that a [Scenario] has no field for. The decoder would find them all, in a
// time that grows with the square of their number.
type keyChecker struct {
	fields  map[reflect.Type][]reflect.StructField
	problem string
	offset  int
}

// checkNames leaves a fault of syntax to the decoder.
func checkNames(path, text string) error {
	c := keyChecker{fields: map[reflect.Type][]reflect.StructField{}}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	top := reflect.TypeFor[Scenario]()
	for table := top; c.problem == "" && parser.NextExpression(); {
		if e := parser.Expression(); e.Kind == unstable.KeyValue {
			c.value(c.key(table, e), e.Value())
		} else {
			table = c.key(top, e)
		}
	}
	if c.problem == "" {
		return nil
	}
	return fmt.Errorf("%s:%d: %s", path, 1+strings.Count(text[:c.offset], "\n"), c.problem)
}

// key follows the parts of a key from a table, and returns the type of its value.
func (c *keyChecker) key(table reflect.Type, e *unstable.Node) reflect.Type {
	for parts := e.Key(); c.problem == "" && parts.Next(); {
		name := string(parts.Node().Data)
		c.offset = int(parts.Node().Raw.Offset)
		for table.Kind() == reflect.Pointer || table.Kind() == reflect.Slice {
			table = table.Elem()
		}
		switch table.Kind() {
		case reflect.Map:
			table = table.Elem()
		case reflect.Struct:
			table = c.field(table, name)
		default:
			c.problem = fmt.Sprintf("the key %.40q is inside a setting that takes a plain value, not a table", name)
		}
	}
	return table
}

func (c *keyChecker) field(table reflect.Type, name string) reflect.Type {
	if c.fields[table] == nil {
		c.fields[table] = keysOf(table)
	}
	var known []string
	for _, field := range c.fields[table] {
		if strings.EqualFold(keyOf(field), name) {
			return field.Type
		}
		known = append(known, keyOf(field))
	}
	c.problem = fmt.Sprintf("the key %.40q is unknown here; use one of %s", name, strings.Join(known, ", "))
	return table
}

func (c *keyChecker) value(of reflect.Type, v *unstable.Node) {
	for children := v.Children(); c.problem == "" && children.Next(); {
		if child := children.Node(); v.Kind == unstable.InlineTable {
			c.value(c.key(of, child), child.Value())
		} else {
			c.value(of, child)
		}
	}
}

func keysOf(table reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(table), func(f reflect.StructField) bool { return keyOf(f) == "" })
}

func keyOf(f reflect.StructField) string {
	key, _, _ := strings.Cut(f.Tag.Get("toml"), ",")
	return key
}
