pub const BLOCK: u8 = 2;
