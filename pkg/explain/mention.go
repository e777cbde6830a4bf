package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// This file finds the kinds that a text speaks of when there is no catalog to look its words up in.
// Controller frameworks log a kind in a few known places, so a word is weighed by where it stands.

// mention is one place where a text may name the owner's kind.
type mention struct {
	// kind is in lower case where the text does not give its capitals.
	kind     string
	group    string
	hasGroup bool
	clue     clue
}

// clue is a sort of place, and how much a word there counts.
type clue struct {
	weight int
	// why has a %s for the word.
	why string
	// declares is true where the word is surely a kind's name, so that even a built-in one counts.
	declares bool
}

// likelyWeight is what the clues for a kind must add up to for it to be called likely, and not just possible.
const likelyWeight = 3

var (
	inReference  = clue{12, "An owner reference in the text has the kind %s.", true}
	asReconciled = clue{9, "The text says that %s is the kind being reconciled.", true}
	asRegarded   = clue{7, "The refusal is reported on an object of the kind %s.", true}
	asKind       = clue{4, "The text gives %s as a kind.", false}
	asLogger     = clue{4, "The controller or its logger is named after %s.", false}
	asCode       = clue{3, "A part of the program is named after %s.", false}
	asKey        = clue{3, "%s is the key of an object's name.", false}
	asSubject    = clue{3, "The text speaks of an object of the kind %s.", false}
	asProgram    = clue{2, "The program is named after %s.", false}
	asActivity   = clue{2, "The text says that %s was being reconciled.", false}
	inPassing    = clue{1, "The text has the word %s.", false}
)

const (
	upperWord = `[A-Z][A-Za-z0-9]{1,62}`
	lowerWord = `[a-z][a-z0-9]{1,40}(?:[-_][a-z0-9]{1,20}){0,3}`
	anyWord   = `(?:` + upperWord + `|` + lowerWord + `)`
	// assigns is what stands between a key and its value, in JSON, YAML, logfmt and klog.
	assigns    = `["']?\s*[:=]\s*["']?`
	objectPath = label + `/[a-z0-9][-a-z0-9.]*(?:[^\w/:.-]|[:.](?:\s|$)|$)`
	apiGroup   = `[a-z0-9-]+(?:\.[a-z0-9-]+)+`
	reconciles = `\b(?i:reconcil(?:e|ing|ed|iation of)|sync(?:ing|ed)?|processing|handling) (?:the |of )?`
)

// places holds the patterns whose first group is a word that may be a kind.
var places = []struct {
	pattern *regexp.Regexp
	clue    clue
}{
	{regexp.MustCompile(`(?i:ownerReferences?)["']?\s*[:=(][^\]]{0,200}?\b(?i:kind)` + assigns + `(` + upperWord + `)`),
		inReference},
	{regexp.MustCompile(`\b(?i:(?:controller|reconciler|owner|resource)[ _.]?kind)` + assigns + `(` + upperWord + `)`),
		asReconciled},
	{regexp.MustCompile(`\b(?i:kind)` + assigns + `(?:` + apiGroup + `\.)?(` + upperWord + `)`), asKind},
	{regexp.MustCompile(`\b(` + upperWord + `)\.v\d\w*\.` + apiGroup + `/`), asKind},
	{regexp.MustCompile(`(?:^|[^/])(?:[cC]ontrollers?|\breconcilers?)[._](` + anyWord + `)(?:[^\w(-]|$)`), asLogger},
	{regexp.MustCompile(`(?:^|[\s"'\]])controllers?/(` + anyWord + `)(?:[\s"':]|$)`), asLogger},
	{regexp.MustCompile(`\b(?i:controller|reconciler)["']?(?:=|: ?)["']?(` + anyWord +
		`)(?:["',}]|\s+["\w.-]+[=:]|\s+,)`), asLogger},
	{regexp.MustCompile(`\b(` + upperWord + `)Reconciler\b`), asLogger},
	{regexp.MustCompile(`\(\*Reconcile(` + upperWord + `)\)`), asLogger},
	{regexp.MustCompile(`\b(?:logger|N)` + assigns + `(?:[\w-]+\.)*(` + anyWord + `)[-_.](?:controller|reconciler)\b`),
		asLogger},
	{regexp.MustCompile(`\b(?:logger|N)` + assigns + `(` + upperWord + `)["'.\s]`), asCode},
	{regexp.MustCompile(`\b(` + upperWord + `)Controller\b`), asCode},
	{regexp.MustCompile(`\b(` + lowerWord + `)_(?:controller|reconciler)\.(?:go|py|rs)\b`), asCode},
	{regexp.MustCompile(`(?:^|[\s"'\[.])(` + anyWord + `)-(?:controller|reconciler)(?:[^\w-]|$)`), asProgram},
	{regexp.MustCompile(`(?:^|[\s"'{,])([A-Za-z][A-Za-z0-9]+)(?:["']\s*:\s*|["']?=)["']?(?:` + objectPath +
		`|\{\s*"?(?i:name))`), asKey},
	{regexp.MustCompile(`\b(` + upperWord + `)\.Name(?:space)?["']?\s*[:=]`), asKey},
	{regexp.MustCompile(`\b(` + upperWord + `)(?: ["'\[]?|\()` + objectPath), asSubject},
	{regexp.MustCompile(reconciles + `(` + upperWord + `)\b`), asSubject},
	{regexp.MustCompile(reconciles + `([a-z][a-z0-9]+) ["']?` + objectPath), asSubject},
	{regexp.MustCompile(reconciles + `([a-z][a-z0-9]+): `), asActivity},
	{regexp.MustCompile(`(?:^|[ "])((?:[A-Z]+[a-z0-9]+){2,6})(?: [a-z"']|: |$)|\b(?:for|of|on) (` + upperWord + `)\b`),
		inPassing},
}

var (
	reconciledGroup = regexp.MustCompile(`\b(?i:(?:controller|reconciler|owner|resource)[ _.]?group)` + assigns + `(` +
		apiGroup + `)`)
	// notKinds are the words that stand in those places in any program's log.
	notKinds = regexp.MustCompile(`^(?:go|runtime|manager|controllers?|reconciler?|reconciliation|` +
		`operator|kubebuilder|setup|` +
		`main|cmd|base|abstract|generic|default|internal|common|core|util|utils|helm|ansible|kubernetes|k8s|openshift|` +
		`request|req|key|item|object|obj|resources?|customresource|cr|instance|owner|parent|child|name|ns|id|nn|` +
		`namespacedname|caller|source|file|func|path|url|uri|version|apiversion|gvk|type|logger|msg|message|target|` +
		`status|failure|forbidden|warning|normal|info|debug|warn|fatal|err|loop|worker|thread|webhook|leader|` +
		`details|metadata|spec|labels|options|data|body|involvedobject|regarding|ref|ownerreferences?|` +
		`(?:failed|unable|cannot|reconcile|sync|create|update|apply)(?:to|create|update|sync|apply|get)\w*|` +
		`\w*(?:error|exception|failed|failure))$`)
)

// mentionsIn returns the words of a text that stand where a kind would.
func mentionsIn(text string) []mention {
	var found []mention
	for _, place := range places {
		for _, m := range place.pattern.FindAllStringSubmatch(text, 16) {
			word := cmp.Or(m[1:]...)
			for _, suffix := range []string{"Controller", "Reconciler", "controller", "reconciler"} {
				word = strings.TrimSuffix(word, suffix)
			}
			word = strings.NewReplacer("-", "", "_", "").Replace(word)
			if len(word) < 2 || (!place.clue.declares && notKinds.MatchString(strings.ToLower(word))) {
				continue
			}
			found = append(found, mention{kind: word, clue: place.clue})
			last := &found[len(found)-1]
			last.group, last.hasGroup = groupIn(text, *last)
		}
	}
	return found
}

// groupIn returns the API group that the text ties to a mentioned kind.
func groupIn(text string, m mention) (string, bool) {
	if stated := reconciledGroup.FindStringSubmatch(text); stated != nil && m.clue == asReconciled {
		return stated[1], true
	}
	if gk, ok := kindIn(text); ok && gk.Kind == m.kind {
		return gk.Group, true
	}
	// The word holds only letters and digits.
	kind := `\b(?i:kind)` + assigns + m.kind + `\b`
	version := `(` + apiGroup + `)/v\d\w*`
	for _, pattern := range []string{
		version + `["',\s]+` + kind,
		`\b(?i:kind)` + assigns + `(` + apiGroup + `)\.` + m.kind + `\b`,
		`\b` + m.kind + `\.v\d\w*\.(` + apiGroup + `)/`,
		kind + `["',\s]+apiVersion` + assigns + version,
		`(?:^|[\s"'])(?:` + m.plural() + `|` + m.kind + `)\.(` + apiGroup + `)(?: "|/[a-z])`,
	} {
		if found := regexp.MustCompile(pattern).FindStringSubmatch(text); found != nil {
			return found[1], true
		}
	}
	return "", false
}

// plural guesses the resource's name. A word without capitals may be that already.
func (m mention) plural() string {
	isSingular := m.kind != strings.ToLower(m.kind) || !strings.HasSuffix(m.kind, "s") ||
		slices.ContainsFunc([]string{"ss", "us", "is"}, func(end string) bool { return strings.HasSuffix(m.kind, end) })
	if !isSingular {
		return m.kind
	}
	return kinds.Guess(schema.GroupVersionKind{Kind: m.kind}).Resource
}

// frameworkOwners holds the children that operator frameworks make, with the owner that each usually gets.
var frameworkOwners = []struct {
	child   string
	pattern *regexp.Regexp
	owner   mention
}{
	{"services", regexp.MustCompile(`(?i)\bmetrics\b`), mention{"Deployment", "apps", true,
		clue{2, "Operators often give their metrics Service to their own %s.", true}}},
	{"configmaps", regexp.MustCompile(`(?i)\bleader\b|-lock\b`), mention{"Pod", "", true,
		clue{2, "Operators often give their leader's lock to their own %s.", true}}},
}

// mentions returns all that a sighting's text and its Event say of kinds.
func (s Sighting) mentions() []mention {
	found := mentionsIn(s.Context + " , " + s.Reporter)
	// The lines before may be about another object. If the refusal's own line suggests any kind, they count only
	// for the kinds that it mentions.
	own := slices.Clone(found)
	suggests := slices.ContainsFunc(own, func(m mention) bool { return m.clue.weight >= likelyWeight })
	for _, m := range mentionsIn(s.Earlier) {
		backs := slices.ContainsFunc(own, func(o mention) bool { return o.plural() == m.plural() })
		if m.clue != inPassing && (backs || !suggests) {
			m.clue.weight, m.clue.why = min(m.clue.weight, likelyWeight), "The lines just before the refusal name %s."
			found = append(found, m)
		}
	}
	if about := s.Regarding; about != nil && isKindName.MatchString(about.Kind) && !s.isFromClaimTemplate() {
		m := mention{kind: about.Kind, clue: asRegarded}
		if group := about.GroupVersionKind().Group; about.APIVersion != "" && isGroupName.MatchString(group) {
			m.group, m.hasGroup = group, true
		}
		found = append(found, m)
	}
	for _, usual := range frameworkOwners {
		if s.Resource == (v1alpha1.GroupResource{Resource: usual.child}) &&
			usual.pattern.MatchString(s.Context+" "+s.Name) {
			found = append(found, usual.owner)
		}
	}
	return found
}

// isFromClaimTemplate reports whether the StatefulSet controller was refused a claim. The owner is then whichever the
// operator put in the claim's template, and not the StatefulSet.
func (s Sighting) isFromClaimTemplate() bool {
	return s.Resource.Resource == "persistentvolumeclaims" && s.Regarding != nil &&
		strings.EqualFold(s.Regarding.Kind, "StatefulSet")
}

var (
	isKindName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{1,62}$`)
	isGroupName = regexp.MustCompile(`^[a-z0-9.-]{0,253}$`)
)
