package manifest

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ownerfix/ownerfix/pkg/gitops/kustomize"
)

// documents yields the top node of each document, one at a time, so that a long file takes little memory.
func documents(content []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		if kustomize.IsTooDense(content) {
			yield(nil, kustomize.ErrTooLarge)
			return
		}
		for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
			var document yaml.Node
			if err := decoder.Decode(&document); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
			if !yield(document.Content[0], nil) {
				return
			}
		}
	}
}

// objectsIn returns the document, or its items if it is a List.
func objectsIn(document *yaml.Node) []*yaml.Node {
	if _, items := field(document, "items"); items != nil && scalar(document, "kind") == "List" {
		return items.Content
	}
	return []*yaml.Node{document}
}

// field returns a mapping's key and value, or two nils.
func field(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

func scalar(mapping *yaml.Node, name string) string {
	if _, value := field(mapping, name); value != nil {
		return value.Value
	}
	return ""
}

// sameContent compares two trees, whatever their layout.
func sameContent(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameContent)
}

func lineEnd(content []byte) []byte {
	if line, _, _ := bytes.Cut(content, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		return []byte("\r\n")
	}
	return []byte("\n")
}

// descend follows the keys through nested mappings. Where one is missing it returns an empty node.
func descend(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if _, node = field(node, key); node == nil {
			return &yaml.Node{}
		}
	}
	return node
}

// isShared reports whether an alias could stand for the target, or for something that contains it.
func isShared(node, target *yaml.Node, belowAnchor bool) bool {
	belowAnchor = belowAnchor || node.Anchor != ""
	if node == target {
		return belowAnchor
	}
	return slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return isShared(child, target, belowAnchor) })
}
