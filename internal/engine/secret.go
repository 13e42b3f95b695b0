package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// secret is a value that connectors get, and nobody sees.
type secret struct {
	entry *exec.Object
	value string
}

// secretSet has the secrets by name.
type secretSet map[string]secret

func (s secretSet) with(name string, added secret) secretSet {
	next := secretSet{}
	maps.Copy(next, s)
	next[name] = added
	return next
}

func (s secretSet) undefined(name string, pos sql.Pos) *sql.Error {
	return sql.Errorf(sql.UndefinedObject, "secret %q does not exist", name).At(pos).Suggest(name, slices.Sorted(maps.Keys(s)))
}

func (e *Engine) restoreSecret(o *object, s *sql.CreateSecret) {
	e.secrets.set(e.secrets.all().with(s.Name.Name, secret{o.Object, s.Value}))
}

func (st *statement) createSecret(ctx context.Context, s *sql.CreateSecret) error {
	switch _, exists := st.secrets.seenBy(st)[s.Name.Name]; {
	case !exists:
		return st.saveSecret(ctx, s.Name.Name, s.Value)
	case s.IfNotExists:
		st.notice("secret %q already exists, skipping", s.Name.Name)
		return nil
	}
	return sql.Errorf(sql.DuplicateObject, "secret %q already exists", s.Name.Name).At(s.Name.Pos).WithHint("ALTER SECRET changes its value.")
}

func (st *statement) saveSecret(ctx context.Context, name, value string, replaced ...*exec.Object) error {
	text := "CREATE SECRET " + sql.QuoteIdent(name) + " AS " + sql.QuoteLiteral(value)
	// An ALTER can make an object use a secret that is younger than itself.
	entry := &exec.Object{ID: st.pipeline.NewID(), Definition: recipe{text: text, zone: "UTC"}.encode(), Leading: true}
	e := st.secrets.edit(st.secrets.seenBy(st).with(name, secret{entry, value}), []*exec.Object{entry}, replaced, func() {})
	e.restarts = len(replaced) > 0
	return st.apply(ctx, e)
}

// secretUse is an object whose options name a secret.
type secretUse struct {
	*object
	made sql.Statement
	// change has those options as the changed ones.
	change optionChange
}

func (c *catalog) usesOfSecret(name string) (uses []secretUse, _ error) {
	for _, o := range c.objects {
		if !o.hasConnector() {
			continue
		}
		made, err := o.statement()
		if err != nil {
			return nil, err
		}
		_, written := partsOfCreate(made)
		use := secretUse{o, made, newOptionChange(written, &sql.AlterOptions{})}
		for _, option := range use.change.all {
			if option.Secret == name {
				use.change.changed = append(use.change.changed, option.Name)
			}
		}
		if len(use.change.changed) > 0 {
			uses = append(uses, use)
		}
	}
	return uses, nil
}

func (st *statement) alterSecret(ctx context.Context, s *sql.AlterSecret) error {
	name, before := s.Name.Name, st.secrets.seenBy(st)
	old, exists := before[name]
	if !exists && s.IfExists {
		st.notice("secret %q does not exist, skipping", name)
		return nil
	} else if !exists {
		return before.undefined(name, s.Name.Pos)
	}
	uses, err := st.catalog.usesOfSecret(name)
	if err != nil {
		return err
	}
	sources := map[*object]*reconfiguration{}
	defer func() {
		for _, r := range sources {
			r.abandon()
		}
	}()
	if err := st.trySecret(ctx, name, s.Value, uses, sources); err != nil {
		return err
	}
	if err := st.saveSecret(ctx, name, s.Value, old.entry); err != nil || st.front != nil {
		return err
	}
	for _, use := range uses {
		if o := *use.object; o.sink != nil {
			use.change.verified = true
			err = st.retune(ctx, &o, use.made, use.change, o.stored().Definition)
		} else {
			err = st.reconfigure(ctx, sources[use.object])
			delete(sources, use.object)
		}
		if err != nil {
			return sql.AsError(err, sql.IOError).Prefixed("secret %q is changed, but %s has not taken the new value: ", name, use.object).
				WithHint("Run the statement again.")
		}
	}
	return nil
}

// trySecret checks that the connectors of some objects would take a value, and adds to sources
// the change that gives it to each stream and table.
func (st *statement) trySecret(ctx context.Context, name, value string, uses []secretUse, sources map[*object]*reconfiguration) error {
	secrets := st.secrets.seenBy(st).with(name, secret{value: value})
	for _, use := range uses {
		opts := newOptions(st.unplugged(use.Kind, use.change.all), 0)
		err := opts.reveal(secrets)
		if err == nil {
			err = st.tryOptions(ctx, use, opts, sources)
		}
		if errors.Is(err, errAltered) || err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			return sql.AsError(err, sql.InvalidParameterValue).Prefixed("%s cannot take the new value of secret %q: ", use.object, name)
		}
	}
	st.refresh()
	now, err := st.catalog.usesOfSecret(name)
	if err == nil && !slices.EqualFunc(uses, now, func(a, b secretUse) bool { return a.object == b.object }) {
		return errAltered
	}
	return err
}

func (st *statement) tryOptions(ctx context.Context, use secretUse, opts options, sources map[*object]*reconfiguration) error {
	o := *use.object
	if o.sink != nil {
		tuning, err := opts.query(st.config.NoSalting)
		if err != nil {
			return err
		}
		target, err := st.checkRest(&o, opts, &tuning)
		if err != nil {
			return err
		}
		return st.verifySink(ctx, target, opts)
	}
	first, err := decodeRecipe(o.stored().Definition)
	if err != nil {
		return err
	}
	r, err := st.prepareSource(ctx, &o, use.change, opts, first)
	if err == nil {
		sources[use.object] = r
	}
	return err
}

func (st *statement) dropSecrets(ctx context.Context, d *sql.DropSecret) error {
	var (
		entries []*exec.Object
		users   []*object
	)
	left := maps.Clone(st.secrets.seenBy(st))
	for _, name := range d.Names {
		s, exists := left[name.Name]
		if !exists && d.IfExists {
			st.notice("secret %q does not exist, skipping", name.Name)
			continue
		} else if !exists {
			return left.undefined(name.Name, name.Pos)
		}
		uses, err := st.catalog.usesOfSecret(name.Name)
		if err != nil {
			return err
		}
		for _, use := range uses {
			if !d.Cascade {
				return sql.Errorf(sql.DependentObjectsStillExist, "cannot drop secret %q because other objects depend on it", name.Name).At(name.Pos).
					WithDetail("%s depends on secret %q", use.object, name.Name).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
			}
			st.notice("drop cascades to %s", use.object)
			users = append(users, use.object)
		}
		delete(left, name.Name)
		entries = append(entries, s.entry)
	}
	if err := st.dropAll(ctx, users, true, d.Pos); err != nil || len(entries) == 0 {
		return err
	}
	e := st.secrets.edit(left, nil, entries, func() {})
	unchanged, tx := e.recheck, st.block
	e.recheck = func(ctx context.Context) error {
		for _, name := range d.Names {
			uses, err := tx.catalog.usesOfSecret(name.Name)
			if err != nil || slices.ContainsFunc(uses, func(use secretUse) bool { return !tx.isUncommitted(use.object) }) {
				return cmp.Or(err, error(errRegisterChanged))
			}
		}
		return unchanged(ctx)
	}
	return st.apply(ctx, e)
}

func (st *statement) showSecrets() *Result {
	var rows [][]any
	for _, name := range slices.Sorted(maps.Keys(st.secrets.seenBy(st))) {
		rows = append(rows, []any{name})
	}
	return textTable([]string{"name"}, rows)
}

// shownText returns the statement that made an object, without anything secret.
func (o *object) shownText() string { return sql.MaskSecrets(o.text) }
