//! Which code lies at which address.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use rustc_hash::FxHashMap;

use crate::bytes::Cursor;

#[derive(Default)]
pub struct Symbols {
    /// By start address, so that a method which is announced again takes no more room.
    methods: BTreeMap<u64, Method>,
    modules: FxHashMap<u64, String>,
    pub images: BTreeMap<u64, Image>,
}

pub struct Method {
    pub size: u32,
    pub module: u64,
    pub jitted: bool,
    /// The type, name and signature in UTF-16, as recorded. Most methods are never sampled, so they stay that way.
    pub names: Box<[u8]>,
}

/// A native or precompiled file in memory.
#[derive(Clone)]
pub struct Image {
    pub size: u64,
    pub name: Rc<str>,
    /// Its functions by offset, when the zip has its PDB.
    pub functions: Option<Rc<[(u32, String)]>>,
}

/// What lies at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The method that starts at this address.
    Method(u64),
    /// The image at this address, and the index of one of its functions.
    Image(u64, Option<usize>),
    Unknown,
}

/// The name of some code, as the runtime or the PDB spells it.
#[derive(Default)]
pub struct CodeName {
    pub module: Option<String>,
    /// `Namespace.Type.Method(arguments)`, unless only the module is known.
    pub function: Option<String>,
    /// Where in that an explicit implementation spells out its interface.
    pub interface: Range<usize>,
}

impl Symbols {
    pub fn add_method(&mut self, start: u64, method: Method) {
        self.methods.insert(start, method);
    }

    pub fn add_module(&mut self, id: u64, path: &str) {
        self.modules.insert(id, module_name(path).into());
    }

    pub fn find(&self, address: u64) -> Code {
        // Freed code leaves small stale ranges inside newer ones, so the nearest start is not always the right one.
        let mut nearest = self.methods.range(..=address).rev().take(4);
        if let Some((&start, _)) = nearest.find(|(start, method)| address - *start < method.size.into()) {
            return Code::Method(start);
        }
        match self.images.range(..=address).next_back() {
            Some((&base, image)) if address - base < image.size => {
                let before = |all: &[(u32, String)]| all.partition_point(|(at, _)| u64::from(*at) <= address - base);
                Code::Image(base, image.functions.as_deref().and_then(|all| before(all).checked_sub(1)))
            }
            _ => Code::Unknown,
        }
    }

    pub fn is_jitted(&self, code: Code) -> bool {
        matches!(code, Code::Method(start) if self.methods[&start].jitted)
    }

    pub fn name(&self, code: Code) -> CodeName {
        match code {
            Code::Method(start) => {
                let method = &self.methods[&start];
                CodeName {
                    module: self.modules.get(&method.module).cloned(),
                    ..method_name(&method.names).unwrap_or_default()
                }
            }
            Code::Image(base, function) => {
                let image = &self.images[&base];
                let function = function.zip(image.functions.as_ref()).map(|(index, all)| all[index].1.clone());
                CodeName { module: Some(image.name.to_string()), function, interface: 0..0 }
            }
            Code::Unknown => CodeName::default(),
        }
    }
}

fn method_name(names: &[u8]) -> Option<CodeName> {
    let mut names = Cursor(names);
    let (owner, method, signature) = (names.utf16()?.decode(), names.utf16()?.decode(), names.utf16()?.decode());
    let arguments = signature.find('(').map_or("", |at| &signature[at..]);
    let owner = if owner.is_empty() { owner } else { owner + "." };
    // The dots of a constructor, or of a name that the compiler made, are no interface's.
    let qualifier = method.rfind('.').filter(|_| !method.starts_with(['.', '<'])).map_or(0, |dot| dot + 1);
    let interface = owner.len()..owner.len() + qualifier;
    Some(CodeName { module: None, function: Some(owner + &method + arguments), interface })
}

/// The file's name in a path of any OS, without its extension or the `.ni` of a native image.
pub fn module_name(path: &str) -> &str {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let is_extension =
        |end: &str| ["dll", "exe", "sys", "so", "winmd", "drv"].iter().any(|e| e.eq_ignore_ascii_case(end));
    let stem = file.rsplit_once('.').filter(|(_, end)| is_extension(end)).map_or(file, |(stem, _)| stem);
    stem.strip_suffix(".ni").unwrap_or(stem)
}

/// Windows keeps the top of the address space for the kernel.
pub fn is_kernel_address(address: u64, pointer_size: usize) -> bool {
    address >= if pointer_size == 4 { 0x8000_0000 } else { 0xffff_0000_0000_0000 }
}
