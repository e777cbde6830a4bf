package denial

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// Hints is what the text around a refusal says, strongest first.
type Hints struct {
	v1alpha1.Hints
	// Namespaces are those that the text calls namespaces.
	Namespaces []string
	// Qualifiers are the first halves of the "namespace/name" pairs in the text.
	Qualifiers []string
}

var (
	// nameKeys are the keys, besides kinds and those that end in "name", whose value names an object.
	nameKeys = []string{"object", "resource", "instance", "cr", "owner", "request", "parent"}
	// leadIns are the words that an object's name follows in prose.
	leadIns = []string{"for", "of", "reconcile", "reconciling", "sync", "syncing", "processing"}
	// credentialWords mark a key whose value must not be kept.
	credentialWords = []string{"secret", "token", "passw", "credential", "user", "key"}
)

// Hints collects the kinds, groups, names and namespaces around the refusal. Since hints are stored,
// a word is taken for a name only where a name would stand, never for merely looking like one.
func (r Refusal) Hints(catalog *kinds.Catalog, isNamespace func(string) bool) Hints {
	c := collector{catalog: catalog, isNamespace: isNamespace}
	c.Owner = r.Owner
	c.namespace(&c.Namespaces, r.Namespace)
	return c.collect(r.Context)
}

// EarlierHints is Hints for the lines before the refusal. Those may be about another object, so a
// namespace in them is only ever a mention.
func (r Refusal) EarlierHints(catalog *kinds.Catalog, isNamespace func(string) bool) v1alpha1.Hints {
	c := collector{catalog: catalog, isNamespace: isNamespace}
	hints := c.collect(r.Earlier)
	named := Union(hints.Namespaces, hints.Qualifiers, v1alpha1.MaxHints)
	hints.MentionedNamespaces = Union(named, hints.MentionedNamespaces, v1alpha1.MaxHints)
	return hints.Hints
}

func (c *collector) collect(text string) Hints {
	var previous word
	for current := range words(text) {
		c.read(previous, current)
		c.readPhrase(current)
		c.readMention(previous, current)
		previous = current
	}
	for _, name := range c.proseNames {
		add(&c.Names, name)
	}
	for _, namespace := range c.keyedNamespaces {
		add(&c.Namespaces, namespace)
	}
	return c.Hints
}

type collector struct {
	Hints
	catalog     *kinds.Catalog
	isNamespace func(string) bool
	// These rank behind names under a key, and behind namespaces in a request's URL.
	proseNames, keyedNamespaces []string
	// phrase holds the last few words, in lower case, for as long as single spaces join them.
	phrase []string
}

func (c *collector) read(previous, current word) {
	key := strings.ToLower(previous.text)
	if strings.ContainsAny(current.gap, ",;") || current.isKey {
		key = ""
	}
	c.readKind(key, current)
	if strings.Contains(current.text, "/") {
		c.readPath(key, strings.Split(current.text, "/"))
		return
	}
	if c.catalog.HasGroup(current.text) && strings.Contains(current.text, ".") {
		add(&c.Groups, current.text)
		return
	}
	switch {
	case key == "" || isCredential(key):
	case strings.HasSuffix(key, "namespace") || key == "ns" || key == "project":
		c.namespace(&c.keyedNamespaces, current.text)
	case previous.isKey && (strings.HasSuffix(key, "name") || slices.Contains(nameKeys, key) || c.isKind(key)):
		c.name(&c.Names, current.text)
	case !previous.isKey && (c.isKind(key) || slices.Contains(leadIns, key) || current.gap == ` "` || current.gap == ` '`):
		c.name(&c.proseNames, current.text)
	}
}

// readKind notes the kinds that a word spells. Built-in kinds are everyday words in an operator's
// log, so they count only when declared as a kind or spelled as one.
func (c *collector) readKind(key string, current word) {
	declared := strings.HasSuffix(key, "kind") || key == "controller"
	for part := range strings.FieldsFuncSeq(current.text, func(r rune) bool { return strings.ContainsRune("./_", r) }) {
		// A logger's name often holds the kind: "ring-cluster-controller", "RingClusterReconciler".
		spelled := strings.ToLower(strings.ReplaceAll(part, "-", ""))
		bare := strings.TrimSuffix(strings.TrimSuffix(spelled, "controller"), "reconciler")
		for _, kind := range slices.Concat(c.catalog.Spelled(spelled), c.catalog.Spelled(bare)) {
			if kind.Custom || declared || (part == kind.Kind && kind.Kind != "Namespace") {
				add(&c.Kinds, kind.Kind)
			}
			if key == "controllerkind" || key == "controller" {
				c.ControllerKind = cmp.Or(c.ControllerKind, kind.Kind)
			}
		}
	}
}

// readPhrase notes the custom kinds that prose spells in several words, such as "ring cluster".
func (c *collector) readPhrase(current word) {
	const longest = 4
	if current.gap != " " {
		c.phrase = c.phrase[:0]
	}
	c.phrase = append(c.phrase, strings.ToLower(current.text))
	for start := max(0, len(c.phrase)-longest); start < len(c.phrase)-1; start++ {
		for _, kind := range c.catalog.Spelled(strings.Join(c.phrase[start:], "")) {
			if kind.Custom {
				add(&c.Kinds, kind.Kind)
			}
		}
	}
}

// readMention notes a namespace's name in any punctuation, and the name that is joined to it, as in
// "shop:web", "shop.web", "shop_web" and "Widget/web.shop".
func (c *collector) readMention(previous, current word) {
	if _, name, _ := strings.Cut(current.text, "/"); strings.Count(name, ".") == 1 {
		current.text = name
	}
	if current.isKey || strings.Contains(current.text, "/") || c.catalog.HasGroup(current.text) {
		return
	}
	joined := slices.Contains([]string{":", "::", "|", "][", "] ["}, current.gap)
	if joined && !current.beforeAt && slices.Contains(c.MentionedNamespaces, previous.text) {
		c.name(&c.proseNames, current.text)
	}
	if isCredential(strings.ToLower(previous.text)) {
		return
	}
	parts := strings.FieldsFunc(current.text, func(r rune) bool { return r == '.' || r == '_' })
	for i, part := range parts {
		if c.namespace(&c.MentionedNamespaces, part) && len(parts) == 2 {
			c.name(&c.proseNames, parts[1-i])
		}
	}
}

// readPath reads "namespace/name", "kind/name", "group/version" and request URLs.
func (c *collector) readPath(key string, segments []string) {
	if i := slices.Index(segments, "namespaces"); i >= 0 && i+1 < len(segments) {
		c.namespace(&c.Namespaces, segments[i+1])
		return
	}
	last := segments[len(segments)-1]
	switch {
	case len(segments) > 3:
	case strings.Contains(segments[0], ".") && c.catalog.HasGroup(segments[0]):
		add(&c.Groups, segments[0])
	case c.namespace(&c.Qualifiers, segments[len(segments)-2]), len(segments) == 3 &&
		c.namespace(&c.Qualifiers, segments[0]):
		c.name(&c.Names, last)
		for _, kind := range c.catalog.Spelled(key) {
			add(&c.Kinds, kind.Kind)
		}
	case len(segments) == 2 && !isCredential(key) && (segments[0] == "" || c.isKind(strings.ToLower(segments[0]))):
		c.name(&c.Names, last)
	}
}

func (c *collector) isKind(lower string) bool { return len(c.catalog.Spelled(lower)) > 0 }

func (c *collector) name(list *[]string, text string) {
	if len(validation.IsDNS1123Subdomain(text)) == 0 {
		add(list, text)
	}
}

func (c *collector) namespace(list *[]string, text string) bool {
	ok := len(validation.IsDNS1123Label(text)) == 0 && c.isNamespace(text)
	if ok {
		add(list, text)
	}
	return ok
}

func isCredential(key string) bool {
	return slices.ContainsFunc(credentialWords, func(w string) bool { return strings.Contains(key, w) })
}

// add copies text, so that a hint does not keep its line in memory.
func add(list *[]string, text string) {
	if len(*list) < v1alpha1.MaxHints && !slices.Contains(*list, text) {
		*list = append(*list, strings.Clone(text))
	}
}

// word is a run of the characters that names, kinds and paths are made of.
type word struct {
	text string
	// gap is the text between the previous word and this one.
	gap string
	// isKey is true before `=`, `":` and `':`.
	isKey bool
	// beforeAt is true before "@", where a URL has its password.
	beforeAt bool
}

func words(text string) iter.Seq[word] {
	inWord := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("./_-", r)
	}
	return func(yield func(word) bool) {
		for {
			start := strings.IndexFunc(text, inWord)
			if start < 0 {
				return
			}
			rest := strings.TrimLeftFunc(text[start:], inWord)
			next := word{gap: text[:start], text: strings.TrimRight(text[start:len(text)-len(rest)], ".")}
			quotedKey := strings.HasPrefix(rest, `":`) || strings.HasPrefix(rest, `':`) || strings.HasPrefix(rest, `"=`)
			// In prose a quoted name can stand before a colon too: error syncing 'web': …
			inProse := next.gap == ` "` || next.gap == ` '`
			next.isKey = strings.HasPrefix(rest, "=") || (quotedKey && (!inProse || rest[1] == '='))
			next.beforeAt = strings.HasPrefix(rest, "@")
			if !yield(next) {
				return
			}
			text = rest
		}
	}
}
