//! Names for NGEN code, which has no method events, from the PDBs that PerfView puts in the zip.

use std::{
    io::{Cursor, Read},
    rc::Rc,
};

use pdb2::{FallibleIterator, PDB, SymbolData};
use rustc_hash::FxHashMap;

use super::{record::Record, schemas};
use crate::{container::Member, recording::Recording};

/// That of mscorlib is 6 MiB.
const MAX_PDB_BYTES: u64 = 256 << 20;
const PAGE: u32 = 0x1000;

/// For each image, by process and address: the end of its PDB's path in a symbol folder, in lower case.
#[derive(Default)]
pub struct Pdbs(FxHashMap<(u32, u64), String>);

impl Pdbs {
    pub fn identify(&mut self, record: &Record) -> Option<()> {
        let mut payload = record.payload;
        let (base, pid) = (payload.pointer(record.pointer_size)?, payload.u32()?);
        let (guid, age, path) = (payload.array()?, payload.u32()?, payload.c_string()?.to_lowercase());
        let name = path.rsplit(['/', '\\']).next().filter(|name| name.ends_with(".ni.pdb"))?;
        self.0.insert((pid, base), format!("/{}{age:x}/{name}", schemas::spell(guid).replace('-', "")));
        Some(())
    }

    /// A PDB that is missing or damaged leaves its code known by module only.
    pub fn attach(self, members: &[Member], recording: &mut Recording) {
        let mut loaded = FxHashMap::default();
        for ((pid, base), path) in self.0 {
            let process = recording.process(pid);
            if let Some(image) = process.symbols.images.get_mut(&base).filter(|_| !process.threads.is_empty()) {
                let load = |path: &String| {
                    functions(members.iter().find(|member| member.name.to_lowercase().ends_with(path))?)
                };
                image.functions = loaded.entry(path).or_insert_with_key(load).clone();
            }
        }
    }
}

fn functions(member: &Member) -> Option<Rc<[(u32, String)]>> {
    let mut bytes = Vec::new();
    member.reader().ok()?.take(MAX_PDB_BYTES).read_to_end(&mut bytes).ok()?;
    let mut pdb = PDB::open(Cursor::new(bytes)).ok()?;

    // These PDBs give only the lengths of sections. pdb2 adds them up, but in memory each starts on a page.
    let mut starts = vec![PAGE];
    for section in pdb.sections().ok()?? {
        starts.push(starts.last()?.checked_add(section.virtual_size)?.checked_next_multiple_of(PAGE)?);
    }
    let mut functions = Vec::new();
    let table = pdb.global_symbols().ok()?;
    let mut symbols = table.iter();
    while let Some(symbol) = symbols.next().ok()? {
        if let Ok(SymbolData::Public(public)) = symbol.parse()
            && let Some(start) = usize::from(public.offset.section).checked_sub(1).and_then(|index| starts.get(index))
        {
            // A metadata token follows the name.
            let name = public.name.to_string();
            functions.push((start.saturating_add(public.offset.offset), name.split("$#").next()?.to_owned()));
        }
    }
    functions.sort_unstable_by_key(|(offset, _)| *offset);
    Some(functions.into())
}
