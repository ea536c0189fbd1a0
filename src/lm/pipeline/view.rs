//! A tree that is only borrowed, so that it can be walked again, with its type hidden, so that what walks it is compiled once.

use std::any::Any;

use super::tree::{Node, Tree, Walk};
use crate::error::Result;

pub(crate) struct TreeView<'a>(&'a dyn AnyTree);

/// The path of whatever tree it is, once a thread has needed one.
type AnyPath = Option<Box<dyn Any + Send>>;

trait AnyTree: Sync {
    fn root(&self) -> &Node;
    fn walk(&self, shard: usize, path: &mut AnyPath, visit: &mut dyn FnMut(usize, &Node)) -> Result<()>;
}

impl<T: Walk> AnyTree for Tree<T> {
    fn root(&self) -> &Node {
        self.walk.root()
    }

    fn walk(&self, shard: usize, path: &mut AnyPath, visit: &mut dyn FnMut(usize, &Node)) -> Result<()> {
        let path = path.get_or_insert_with(|| Box::new(T::Path::default()));
        self.walk.walk(&self.shards[shard].1, path.downcast_mut().expect("a path stays with its tree"), visit)
    }
}

impl Walk for TreeView<'_> {
    type Shard = usize;
    type Path = AnyPath;

    fn root(&self) -> &Node {
        self.0.root()
    }

    fn walk(&self, &shard: &usize, path: &mut AnyPath, mut visit: impl FnMut(usize, &Node)) -> Result<()> {
        self.0.walk(shard, path, &mut visit)
    }
}

impl<T: Walk> Tree<T> {
    pub fn view(&self) -> Tree<TreeView<'_>> {
        Tree {
            counts: self.counts.clone(),
            classes: self.classes,
            walk: TreeView(self),
            shards: self.shards.iter().zip(0..).map(|(&(first_word, _), shard)| (first_word, shard)).collect(),
            workers: self.workers,
        }
    }
}
