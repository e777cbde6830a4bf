package repository

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	// MaxDownload bounds the compressed size of one commit's files.
	MaxDownload = 64 << 20
	// MaxFile bounds a file that is read.
	MaxFile = 2 << 20
)

var (
	// ErrTooLarge means that a commit is over MaxDownload.
	ErrTooLarge = fmt.Errorf("its files come to more than %d MiB compressed", MaxDownload>>20)
	// ErrUnreadable means that a path exists, but is no regular file of at most MaxFile. It wraps
	// errors.ErrUnsupported.
	ErrUnreadable = fmt.Errorf("it is a link, a submodule or over %d MiB (%w)", MaxFile>>20, errors.ErrUnsupported)
)

// Snapshot is the files of one commit. They stay compressed, on disk.
type Snapshot struct {
	// Hash is the commit's.
	Hash plumbing.Hash

	pack  *packfile.Packfile
	root  plumbing.Hash
	files map[string]object.TreeEntry
}

// Download returns the snapshot of a branch's latest commit. The caller must close it.
func (r *Remote) Download(ctx context.Context, commit plumbing.Hash) (_ *Snapshot, err error) {
	file, err := os.CreateTemp("", "ownerfix-*.pack")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close() // the first error says more
		}
	}()
	// With no name, the file goes when the process does, however that ends.
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	err = r.fetch(ctx, commit, func(pack io.Reader) error {
		size, err := io.Copy(file, io.LimitReader(pack, MaxDownload+1))
		if size > MaxDownload {
			return ErrTooLarge
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	index, err := indexPack(file)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		Hash: commit, files: map[string]object.TreeEntry{},
		pack: packfile.NewPackfileWithCache(index, nil, privateFile{file}, cache.NewObjectLRU(2*cache.MiByte), 0),
	}
	var tip object.Commit
	if err := s.decode(commit, &tip); err != nil {
		return nil, err
	}
	s.root = tip.TreeHash
	return s, s.walk("", s.root)
}

func indexPack(file *os.File) (*idxfile.MemoryIndex, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	var index idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(file), &index)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	return index.Index()
}

// privateFile is a billy.File that nobody else can open, and so needs no lock.
type privateFile struct{ *os.File }

func (privateFile) Lock() error   { return nil }
func (privateFile) Unlock() error { return nil }

func (s *Snapshot) decode(hash plumbing.Hash, into object.Object) error {
	encoded, err := s.pack.Get(hash)
	if err != nil {
		return fmt.Errorf("reading object %s: %w", hash, err)
	}
	return into.Decode(encoded)
}

func (s *Snapshot) walk(dir string, hash plumbing.Hash) error {
	var tree object.Tree
	if err := s.decode(hash, &tree); err != nil {
		return err
	}
	for _, entry := range tree.Entries {
		if entry.Mode != filemode.Dir {
			s.files[path.Join(dir, entry.Name)] = entry
		} else if err := s.walk(path.Join(dir, entry.Name), entry.Hash); err != nil {
			return err
		}
	}
	return nil
}

// Paths returns the path of everything but directories, in order.
func (s *Snapshot) Paths() []string { return slices.Sorted(maps.Keys(s.files)) }

// Read returns a file's content, or fs.ErrNotExist or ErrUnreadable.
func (s *Snapshot) Read(name string) ([]byte, error) {
	entry, found := s.files[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	if !isRegular(entry.Mode) {
		return nil, ErrUnreadable
	}
	offset, err := s.pack.FindOffset(entry.Hash)
	if err != nil {
		return nil, err
	}
	if size, err := s.pack.GetSizeByOffset(offset); err != nil {
		return nil, err
	} else if size > MaxFile {
		return nil, ErrUnreadable
	}
	var blob object.Blob
	if err := s.decode(entry.Hash, &blob); err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(reader)
	return content, errors.Join(err, reader.Close())
}

func isRegular(mode filemode.FileMode) bool { return mode.IsRegular() || mode == filemode.Executable }

// Close frees the disk space.
func (s *Snapshot) Close() error { return s.pack.Close() }
