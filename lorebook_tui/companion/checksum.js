const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
    let value = byte;
    for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
    return value;
});

/**
 * CRC-32 of the text as UTF-8. The browser's own digests are missing when SillyTavern is reached over a LAN.
 * @param {string} text
 */
export function checksum(text) {
    const bytes = new TextEncoder().encode(text);
    let value = -1;
    for (let at = 0; at < bytes.length; at++) value = CRC_TABLE[(value ^ bytes[at]) & 255] ^ (value >>> 8);
    return (~value >>> 0).toString(16).padStart(8, '0');
}
