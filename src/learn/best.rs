//! The few strongest items of each class, out of many.

pub struct TopItems {
    max_items: usize,
    /// By class, strongest first.
    lists: Vec<Vec<(String, f32)>>,
}

impl TopItems {
    pub fn new(classes: usize, max_items: usize) -> Self {
        Self { max_items, lists: vec![Vec::new(); classes] }
    }

    /// `name` is asked only of an item that makes the list, and can still withdraw it.
    pub fn offer(&mut self, class: usize, strength: f32, name: impl FnOnce() -> Option<String>) {
        let list = &mut self.lists[class];
        let to_beat = if list.len() < self.max_items { 0.0 } else { list.last().map_or(f32::MAX, |last| last.1) };
        if strength > to_beat
            && let Some(name) = name()
        {
            let rank = list.partition_point(|&(_, other)| other >= strength);
            list.insert(rank, (name, strength));
            list.truncate(self.max_items);
        }
    }

    pub fn finish(self) -> Vec<Vec<(String, f32)>> {
        self.lists
    }
}
