package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/doyen/doyen/internal/textfile"
)

const (
	maxFileSize = 2 << 20 // room for the longest list of peers
	// commandKey is the one key that is no flag. It stands for the words after --.
	commandKey = "command"
)

// readFile fills in the settings that no flag or variable has given.
func (s *Settings) readFile(path string, definitions []definition) error {
	if path == "" {
		return nil
	}
	table, err := readTOML(path)
	if err != nil {
		return s.Blame("config", err)
	}
	spelled := map[string]string{}
	var faults []error // all keys are read even so, since the command decides the exit status
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := strings.ToLower(strings.ReplaceAll(key, "_", "-"))
		if other, twice := spelled[name]; twice {
			faults = append(faults, s.blamef("config", "%s: %q and %q are the same key; keep one", path, other, key))
		}
		spelled[name] = key
		if err := s.takeKey(path, name, table[key], definitions); err != nil {
			faults = append(faults, s.blamef("config", "%s: key %.40q: %w", path, key, err))
		}
	}
	return cmp.Or(faults...)
}

func readTOML(path string) (map[string]any, error) {
	if err := refuseKey(path); err != nil {
		return nil, err
	}
	content, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	var table map[string]any
	err = toml.Unmarshal([]byte(content), &table)
	// The message leaves the line's text out: the file may be a key file that was named by mistake.
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		if advice := textfile.Lookalike(content, line, column); advice != "" {
			return nil, fmt.Errorf("%s:%d: %s", path, line, advice)
		}
		return nil, fmt.Errorf(`%s:%d: %w; write each setting once, as name = "text", with quotes round durations too`, path, line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

func (s *Settings) takeKey(path, name string, raw any, definitions []definition) error {
	texts, err := textsOf(raw)
	if err != nil {
		return err
	}
	_, isList := raw.([]any)
	at := slices.IndexFunc(definitions, func(d definition) bool { return d.name == name })
	switch {
	case name == commandKey && !isList:
		return errors.New(`write the command as a list of words, such as ["/usr/bin/job", "--fast"]`)
	case name == commandKey:
		if len(s.Command) == 0 {
			s.Command = texts
		}
	case name == "config":
		return errors.New("one file cannot name another; move those settings here")
	case at < 0:
		return errors.New("there is no such setting; " + Suggest(name))
	case isList && definitions[at].value.shape != repeated:
		return errors.New("it takes one value, not a list; remove the brackets")
	default:
		if _, overridden := s.given[name]; !overridden {
			s.given[name] = given{texts, "in " + path}
		}
	}
	return nil
}

// textsOf spells a TOML value as it would be given to a flag.
func textsOf(raw any) ([]string, error) {
	items, isList := raw.([]any)
	if !isList {
		items = []any{raw}
	}
	var texts []string
	for _, item := range items {
		switch item.(type) {
		case string, int64, bool:
			texts = append(texts, fmt.Sprint(item))
		case float64: // as text, 1.10 would silently become 1.1
			return nil, errors.New(`no setting is a fraction; put it in quotes, and give a time its unit, as in "0.5s"`)
		case map[string]any:
			return nil, errors.New("the file has no [sections] or tables; write every setting at the top level")
		default:
			return nil, errors.New("its value is not text, a number or a plain list; put it in quotes")
		}
	}
	return texts, nil
}
