//! Multiplies encrypted vectors, applies ReLU and decrypts: max(x·(x − 1), 0), to within 2^-8.
fn main() -> chimera_he::Result<()> {
    let circuit = chimera_he::Circuit::new();
    let x = circuit.real("x", 3, -2.0..=2.0);
    circuit.output("y", (&x * (&x - 1.0)).relu(), chimera_he::Bits(8));
    let (client, server) = circuit.plan()?.keygen()?;
    let upload = client.encrypt(&chimera_he::Inputs::new().real("x", &[-1.0, 0.5, 1.5]))?;
    println!("{:.2?}", client.decrypt(&server.run(upload)?)?);
    Ok(())
}
