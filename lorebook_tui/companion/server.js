// Requests to SillyTavern's own server.

/**
 * @param {string} address
 * @param {object} body
 */
export async function post(address, body) {
    const headers = SillyTavern.getContext().getRequestHeaders();
    const response = await fetch(address, { method: 'POST', headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${address}: status ${response.status}`);
    return response;
}
